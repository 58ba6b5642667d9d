#pragma once

#include "sampling/rules/race.h"

namespace graph::detail {

/// Layer-neighbour sampling (Balin and Catalyurek, 2023): a race in which the
/// random number belongs to the neighbour, not to the row, so rows agree on
/// whom they pick. Without parallel edges, one row's picks are distributed as
/// under the other rules.
///
/// Its key is the same for all rows of a hop.
struct LaborRule {
  bool replace;
  bool weighted;

  GRAPH_HOST_DEVICE bool IsDirect(const Row&) const { return replace; }

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    uint32_t best = 0;
    Fill(rows, row, key.With(pick), {&best, 1});
    return best;
  }

  GRAPH_HOST_DEVICE void Fill(const Rows& rows, const Row& row, Key key,
                              Span<uint32_t> picks) const {
    FillByRace(rows, row, picks, [&](int64_t offset) {
      const Key own = key.With(rows.indices[rows.Position(row, offset)]);
      return weighted ? Ticket::Weighted(rows, row, offset, own)
                      : Ticket{own.bits(), 1, offset};
    });
  }
};

}  // namespace graph::detail
