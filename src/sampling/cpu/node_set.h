#pragma once

#include <memory>

#include "array/arrays.h"

namespace graph::detail {

/// Numbers a batch's nodes of one type in order of first appearance. It is kept
/// from batch to batch and never cleared: its entries hold `base_` plus a local
/// id, so raising `base_` forgets them all.
class NodeSet {
 public:
  virtual ~NodeSet() = default;

  /// Readies `set`, which may be replaced, for a batch with codes below
  /// `limit`.
  static void Reset(Lane& lane, std::unique_ptr<NodeSet>& set, int64_t limit);

  /// Appends every seed, even one that repeats.
  void AddSeeds(Lane& lane, Span<const int64_t> seeds);
  /// Replaces each code with its local id, appending those that are new.
  virtual void Relabel(Lane& lane, Span<int64_t> codes) = 0;
  /// The local id of `code`, or -1.
  virtual int64_t Find(int64_t code) const = 0;

  int64_t size() const { return size_; }
  /// Valid until the next Relabel.
  Span<const int64_t> codes() const { return codes_.span().subspan(0, size_); }

 protected:
  /// Makes room in the list for `more` nodes.
  void Reserve(Lane& lane, int64_t more);

  virtual bool Suits(int64_t limit) const = 0;
  virtual void Clear() = 0;

  Scratch<int64_t> codes_;
  int64_t size_ = 0;
  uint32_t base_ = 1;
};

}  // namespace graph::detail
