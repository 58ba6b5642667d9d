// A pick rule chooses offsets in a row that does not take all its edges. It
// derives from PickRule, has a `kName`, and defines one or both of
//
//   int64_t At(rows, row, key, pick)        one pick, computed on its own;
//   void Fill(team, rows, row, key, picks)  all of them, by its `Team`.
//
// A GPU prefers At, which spreads a row over threads, and a CPU prefers Fill.
// The order of the picks decides local ids, so changing it changes batches.
#pragma once

#include <string_view>

#include "runtime/team.h"
#include "sampling/rules/rows.h"

namespace graph::detail {

struct PickRule {
  /// Whether all rows of a hop get the same key.
  static constexpr bool kSharesKey = false;
  static constexpr bool kTakesWeights = false;

  bool replace;
  bool weighted;
};

template <typename Rule>
concept PicksAlone = requires {
  &Rule::At;
};

template <typename Rule>
concept PicksTogether = requires {
  typename Rule::Team;
};

}  // namespace graph::detail
