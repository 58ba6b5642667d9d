#pragma once

#include "sampling/rules/rows.h"

namespace graph::detail {

/// Each draw is in proportion to weight, among the eligible edges that are not
/// yet picked. It lands in the weight that remains, steps over the weight of
/// the excluded and picked edges before it, and searches the running sums.
/// Without replacement the picks come out sorted, at a cost that grows with the
/// square of the fan-out.
struct WeightedRule {
  bool replace;

  GRAPH_HOST_DEVICE bool IsDirect(const Row&) const { return replace; }

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    const Span<const int64_t> excluded = rows.ExcludedIn(row);
    const int64_t point = key.With(pick).Below(Mass(rows, row, excluded));
    return Locate(rows, row, point, excluded, {});
  }

  GRAPH_HOST_DEVICE void Fill(const Rows& rows, const Row& row, Key key,
                              Span<uint32_t> picks) const {
    const Span<const int64_t> excluded = rows.ExcludedIn(row);
    uint64_t mass = Mass(rows, row, excluded);
    for (int64_t done = 0; done < picks.size(); ++done) {
      auto pick =
          static_cast<uint32_t>(Locate(rows, row, key.With(done).Below(mass),
                                       excluded, picks.subspan(0, done)));
      mass -= rows.Weight(row, pick);
      // An insertion without a branch to mispredict.
      for (int64_t at = 0; at < done; ++at) {
        const uint32_t other = picks[at];
        picks[at] = other < pick ? other : pick;
        pick = other < pick ? pick : other;
      }
      picks[done] = pick;
    }
  }

 private:
  GRAPH_HOST_DEVICE static uint64_t Mass(const Rows& rows, const Row& row,
                                         Span<const int64_t> excluded) {
    uint64_t mass =
        rows.SumBefore(row, row.end) - rows.SumBefore(row, row.begin);
    for (const int64_t slot : excluded) {
      mass -= rows.Weight(row, slot - row.first);
    }
    return mass;
  }

  GRAPH_HOST_DEVICE static int64_t Locate(const Rows& rows, const Row& row,
                                          int64_t point,
                                          Span<const int64_t> excluded,
                                          Span<const uint32_t> picked) {
    uint64_t target = rows.SumBefore(row, row.begin) + point;
    const auto step_over = [&](int64_t offset) {
      const uint64_t start = rows.SumBefore(row, offset);
      target += (rows.sums[row.first + offset] - start) &
                -static_cast<uint64_t>(start <= target);
    };
    int64_t next = 0;
    for (const uint32_t offset : picked) {
      while (next < excluded.size() && excluded[next] - row.first < offset) {
        step_over(excluded[next++] - row.first);
      }
      step_over(offset);
    }
    while (next < excluded.size()) step_over(excluded[next++] - row.first);
    return PartitionPoint(row.begin, row.end - 1, [&](int64_t offset) {
      return rows.sums[row.first + offset] <= target;
    });
  }
};

}  // namespace graph::detail
