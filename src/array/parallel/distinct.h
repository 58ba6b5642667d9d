// A hash table has a cell for each distinct id, and the cell keeps the least
// position at which its id stands. Flags on those positions and a scan then
// give the order of first appearance, whatever the order of threads.
#pragma once

#include <bit>

#include "array/distinct.h"
#include "runtime/executor.h"

namespace graph::detail {

/// Where to look for an id in a table that `count` ids fill at most by half.
class IdCells {
 public:
  explicit IdCells(int64_t count)
      : bits_(std::bit_width(2 * static_cast<uint64_t>(count) + 1)) {}

  GRAPH_HOST_DEVICE int64_t size() const { return int64_t{1} << bits_; }
  GRAPH_HOST_DEVICE int64_t First(int64_t id) const {
    return static_cast<int64_t>(
        static_cast<uint64_t>(id) * 0x9E3779B97F4A7C15 >> (64 - bits_));
  }
  GRAPH_HOST_DEVICE int64_t Next(int64_t cell) const {
    return (cell + 1) & (size() - 1);
  }

 private:
  int bits_;
};

/// Sets `firsts` to where each id first stands. Sets `ranks`, which is one
/// longer, to the number of distinct ids before each position.
template <typename Executor>
void RankFirsts(StreamContext& ctx, Ids ids, Span<int64_t> firsts,
                Span<int64_t> ranks) {
  constexpr uint64_t kEmpty = UINT64_MAX;
  const IdCells cells(ids.size());
  const Scratch<uint64_t> memory(ctx, "distinct cells", cells.size());
  const auto least = memory.span();
  FillBytes(ctx, least, 0xFF);
  Executor::ForEach(ctx, "bid ids", ids.size(), [=] GRAPH_KERNEL(int64_t i) {
    int64_t cell = cells.First(ids[i]);
    for (;; cell = cells.Next(cell)) {
      const uint64_t held = AtomicCompareSwap(&least[cell], kEmpty, i);
      if (held == kEmpty || ids[static_cast<int64_t>(held)] == ids[i]) break;
    }
    AtomicMin(&least[cell], i);
    firsts[i] = cell;
  });
  Executor::ForEach(ctx, "flag firsts", ranks.size(),
                    [=] GRAPH_KERNEL(int64_t i) {
                      ranks[i] = 0;
                      if (i == ids.size()) return;
                      firsts[i] = static_cast<int64_t>(least[firsts[i]]);
                      ranks[i] = firsts[i] == i;
                    });
  Executor::ExclusiveSum(ctx, ranks);
}

/// `result.inverse` holds what RankFirsts left in `firsts`.
template <typename Executor>
void NumberFirsts(StreamContext& ctx, Ids ids, Span<const int64_t> ranks,
                  const Distinct& result) {
  const auto distinct = View(result.ids);
  const auto inverse = View(result.inverse);
  Executor::ForEach(ctx, "number ids", ids.size(), [=] GRAPH_KERNEL(int64_t i) {
    if (inverse[i] == i) distinct[ranks[i]] = ids[i];
    inverse[i] = ranks[inverse[i]];
  });
}

template <typename Executor>
std::vector<Distinct> FindDistinctWith(StreamContext& ctx,
                                       const std::vector<Array>& vectors) {
  std::vector<Distinct> results;
  std::vector<Scratch<int64_t>> ranks;
  const Scratch<int64_t> totals(ctx, "distinct counts", std::ssize(vectors));
  for (int64_t n = 0; n < totals.size(); ++n) {
    const Ids ids(vectors[n]);
    results.push_back({{}, NewIds(ctx, "inverse", ids.size())});
    ranks.emplace_back(ctx, "distinct ranks", ids.size() + 1);
    RankFirsts<Executor>(ctx, ids, View(results[n].inverse), ranks[n].span());
    CopyItems(ctx, ranks[n].span().subspan(ids.size(), 1),
              totals.span().subspan(n, 1));
  }
  const std::vector<int64_t> counts = Download(ctx, totals.span());
  for (int64_t n = 0; n < totals.size(); ++n) {
    results[n].ids = NewIds(ctx, "distinct ids", counts[n]);
    NumberFirsts<Executor>(ctx, Ids(vectors[n]), ranks[n].span(), results[n]);
  }
  return results;
}

}  // namespace graph::detail
