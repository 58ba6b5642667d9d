#pragma once

#include <algorithm>

#include "runtime/trials.h"
#include "sampling/cpu/node_set.h"
#include "sampling/request.h"

namespace graph::detail {

/// A table with an entry for each code. It is not cleared between batches: an
/// entry holds `base_` plus a local id, so raising `base_` forgets them all.
class DenseSet final : public NodeSet {
 public:
  /// Past this, the table no longer fits the cache, and would make a worker's
  /// memory grow with the graph.
  static constexpr int64_t kMostCodes = int64_t{4} << 20;

  DenseSet(StreamContext& ctx, int64_t limit)
      : stamps_(ctx, "relabel table", limit, Use::kLasting) {
    Clear();
  }

  void Relabel(StreamContext& ctx, Span<int64_t> codes) override;

  int64_t Find(int64_t code) const override {
    return std::max<int64_t>(int64_t{stamps_.span()[code]} - base_, -1);
  }

 private:
  bool Suits(int64_t limit) const override { return limit <= stamps_.size(); }

  void Forget(int64_t) override {
    base_ += static_cast<uint32_t>(size_);
    if (base_ > UINT32_MAX - kMostPerBatch) Clear();
  }

  void Enter(StreamContext&, int64_t begin) override {
    for (int64_t local = begin; local < size_; ++local) {
      uint32_t& entry = stamps_.span()[codes()[local]];
      if (entry < base_) entry = static_cast<uint32_t>(base_ + local);
    }
  }

  void Clear() {
    std::ranges::fill(stamps_.span(), 0);
    base_ = 1;
  }

  Scratch<uint32_t> stamps_;
  uint32_t base_ = 1;
  Trials trials_{40};
};

}  // namespace graph::detail
