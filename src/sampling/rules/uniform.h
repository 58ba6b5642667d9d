#pragma once

#include "sampling/rules/rule.h"

namespace graph::detail {

GRAPH_HOST_DEVICE inline uint32_t FloydDraw(Key key, uint32_t first_newest,
                                            uint32_t slot) {
  return static_cast<uint32_t>(
      key.With(slot).Below(uint64_t{first_newest} + slot + 1));
}

/// Fills `picks` with distinct numbers below `size`, every subset equally
/// likely (Floyd's algorithm). Requires picks.size() <= size.
GRAPH_HOST_DEVICE inline void PickDistinct(Key key, uint32_t size,
                                           Span<uint32_t> picks) {
  const auto count = static_cast<uint32_t>(picks.size());
  for (uint32_t slot = 0; slot < count; ++slot) {
    // No earlier slot could reach `newest`, so it is free on a collision.
    const uint32_t newest = size - count + slot;
    const uint32_t drawn = FloydDraw(key, size - count, slot);
    picks[slot] = Contains(picks.subspan(0, slot), drawn) ? newest : drawn;
  }
}

/// One slot of PickDistinct, without the others. A draw is taken if an earlier
/// slot drew it too, or fell back on it because its own draw was taken.
GRAPH_HOST_DEVICE inline uint32_t DistinctAt(Key key, uint32_t size,
                                             uint32_t count, uint32_t slot) {
  const uint32_t first_newest = size - count;
  const uint32_t own = FloydDraw(key, first_newest, slot);
  for (uint32_t at = slot, drawn = own;;) {
    for (uint32_t earlier = 0; earlier < at; ++earlier) {
      if (FloydDraw(key, first_newest, earlier) == drawn)
        return first_newest + slot;
    }
    if (drawn < first_newest || drawn - first_newest == at) return own;
    at = drawn - first_newest;
    drawn = FloydDraw(key, first_newest, at);
  }
}

/// Fills `picks` with the start of a permutation, and returns true, if
/// tabulating its rounds takes fewer hashes than the picks would.
GRAPH_HOST_DEVICE inline bool PermuteByTable(const Permutation& permutation,
                                             Span<uint32_t> picks) {
  constexpr uint64_t kMostHalves = 64;
  if (permutation.half_limit() > kMostHalves) return false;
  uint8_t table[Permutation::kRounds][kMostHalves];
  for (int round = 0; round < Permutation::kRounds; ++round) {
    for (uint64_t half = 0; half < permutation.half_limit(); ++half) {
      table[round][half] = static_cast<uint8_t>(permutation.Mixed(round, half));
    }
  }
  for (int64_t pick = 0; pick < picks.size(); ++pick) {
    picks[pick] = static_cast<uint32_t>(permutation.At(
        pick, [&](int round, uint64_t half) { return table[round][half]; }));
  }
  return true;
}

/// Every eligible edge is equally likely. Floyd's test of membership grows with
/// the square of the fan-out, so large ones take the start of a permutation.
struct UniformRule : PickRule {
  static constexpr std::string_view kName = "uniform";
  static constexpr uint32_t kMostForFloyd = 64;
  using Team = Solo;

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    return rows.OffsetOfRank(row,
                             replace ? key.With(pick).Below(row.eligible)
                             : row.count > kMostForFloyd
                                 ? Permuted(key, row.eligible, pick)
                                 : DistinctAt(key, row.eligible, row.count,
                                              static_cast<uint32_t>(pick)));
  }

  GRAPH_HOST_DEVICE void Fill(Solo, const Rows& rows, const Row& row, Key key,
                              Span<uint32_t> picks) const {
    if (!replace && row.count <= kMostForFloyd) {
      PickDistinct(key, row.eligible, picks);
    } else if (replace || !PermuteByTable({key, row.eligible}, picks)) {
      for (int64_t pick = 0; pick < picks.size(); ++pick) {
        PollAt(pick);
        picks[pick] = static_cast<uint32_t>(At(rows, row, key, pick));
      }
      return;
    }
    if (row.eligible == row.end) return;  // Ranks are offsets.
    for (uint32_t& pick : picks) {
      pick = static_cast<uint32_t>(rows.OffsetOfRank(row, pick));
    }
  }
};

}  // namespace graph::detail
