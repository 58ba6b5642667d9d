#pragma once

#include <memory>

#include "array/arrays.h"

namespace graph::detail {

/// Numbers a batch's nodes of one type in order of first appearance. Its memory
/// is kept from batch to batch.
class NodeSet {
 public:
  virtual ~NodeSet() = default;

  /// Readies `set`, which may be replaced, for a batch with codes below
  /// `limit`.
  static void Reset(StreamContext& ctx, std::unique_ptr<NodeSet>& set,
                    int64_t limit);

  /// Appends every seed, even one that repeats.
  void AddSeeds(StreamContext& ctx, Span<const int64_t> seeds);
  /// Replaces each code with its local id, appending those that are new.
  virtual void Relabel(StreamContext& ctx, Span<int64_t> codes) = 0;
  /// Keeps the list in `room` for the rest of the batch, which must fit.
  void MoveList(Span<int64_t> room);
  /// The local id of `code`, or -1.
  virtual int64_t Find(int64_t code) const = 0;

  int64_t size() const { return size_; }
  /// Valid until the next Relabel.
  Span<const int64_t> codes() const { return list_.subspan(0, size_); }

 protected:
  /// Makes room in the list for `more` nodes.
  void Reserve(StreamContext& ctx, int64_t more);

  virtual bool Suits(int64_t limit) const = 0;
  /// Empties the table. `size_` is still the last batch's.
  virtual void Forget(int64_t limit) = 0;
  /// Enters the list from `begin` on. A repeated code keeps its first place.
  virtual void Enter(StreamContext& ctx, int64_t begin) = 0;

  Span<int64_t> list_;
  int64_t size_ = 0;

 private:
  Scratch<int64_t> own_list_;
};

}  // namespace graph::detail
