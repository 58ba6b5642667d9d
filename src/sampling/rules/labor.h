#pragma once

#include "sampling/rules/race.h"

namespace graph::detail {

/// Layer-neighbour sampling (Balin and Catalyurek, 2023): a race in which the
/// random number belongs to the neighbour, not to the row, so rows agree on
/// whom they pick. Without parallel edges, one row's picks are distributed as
/// under the other rules.
struct LaborRule : PickRule {
  static constexpr std::string_view kName = "labor";
  static constexpr bool kSharesKey = true;
  static constexpr bool kTakesWeights = true;
  using Team = Warp;  // The work follows the degree.

  template <typename Members>
  GRAPH_HOST_DEVICE void Fill(Members team, const Rows& rows, const Row& row,
                              Key key, Span<uint32_t> picks) const {
    ForEachRace(key, picks, [&](Key race, Span<uint32_t> winners) {
      FillByRace(team, rows, row, winners, [&](int64_t offset) {
        const Key own = race.With(rows.indices[rows.Position(row, offset)]);
        return weighted ? Ticket::Weighted(rows, row, offset, own)
                        : Ticket{own.bits(), 1, offset};
      });
    });
  }

  /// With replacement each pick has a race of its own.
  template <typename Run>
  GRAPH_HOST_DEVICE void ForEachRace(Key key, Span<uint32_t> picks,
                                     Run run) const {
    const int64_t winners = replace ? 1 : picks.size();
    for (int64_t first = 0; first < picks.size(); first += winners) {
      PollAt(first);
      run(replace ? key.With(first) : key, picks.subspan(first, winners));
    }
  }
};

}  // namespace graph::detail
