// A pick rule chooses offsets in a row that does not take all its edges:
//
//   IsDirect(row)   whether each pick can be computed on its own;
//   At(...)         that pick, if so;
//   Fill(...)       all of the row's picks, if not.
//
// The order of the picks decides local ids, so changing it changes batches.
#pragma once

#include "sampling/rules/rows.h"

namespace graph::detail {

/// Fills `picks` with distinct numbers below `size`, every subset equally
/// likely (Floyd's algorithm). Requires picks.size() <= size.
GRAPH_HOST_DEVICE inline void PickDistinct(Key key, uint32_t size,
                                           Span<uint32_t> picks) {
  const auto count = static_cast<uint32_t>(picks.size());
  for (uint32_t slot = 0; slot < count; ++slot) {
    // No earlier slot could reach `newest`, so it is free on a collision.
    const uint32_t newest = size - count + slot;
    const auto drawn =
        static_cast<uint32_t>(key.With(slot).Below(uint64_t{newest} + 1));
    picks[slot] = Contains(picks.subspan(0, slot), drawn) ? newest : drawn;
  }
}

/// Every eligible edge is equally likely. Floyd's test of membership grows with
/// the square of the fan-out, so large ones take the start of a permutation.
struct UniformRule {
  static constexpr uint32_t kMostForFloyd = 64;

  bool replace;

  GRAPH_HOST_DEVICE bool IsDirect(const Row& row) const {
    return replace || row.count > kMostForFloyd;
  }

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    return rows.OffsetOfRank(row, replace ? key.With(pick).Below(row.eligible)
                                          : Permuted(key, row.eligible, pick));
  }

  GRAPH_HOST_DEVICE void Fill(const Rows& rows, const Row& row, Key key,
                              Span<uint32_t> picks) const {
    PickDistinct(key, row.eligible, picks);
    if (row.eligible == row.end) return;  // Ranks are offsets.
    for (uint32_t& pick : picks) {
      pick = static_cast<uint32_t>(rows.OffsetOfRank(row, pick));
    }
  }
};

}  // namespace graph::detail
