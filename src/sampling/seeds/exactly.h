// Where rejection keeps failing, one pass over the candidates draws from the
// same distribution exactly, or finds that it is empty.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/polling.h"
#include "sampling/rules/negative.h"

namespace graph::detail {

/// Draws from [0, count) in proportion to `mass_of`; -1 if all masses are zero.
template <typename MassOf>
int64_t DrawByMass(Key key, int64_t count, MassOf mass_of) {
  std::vector<__uint128_t> sums;
  sums.reserve(count);
  __uint128_t total = 0;
  ForEachPolled(0, count,
                [&](int64_t i) { sums.push_back(total += mass_of(i)); });
  if (total == 0) return -1;
  const __uint128_t target =
      (total >> 64) * key.bits() +
      MultiplyHigh(static_cast<uint64_t>(total), key.bits());
  return std::upper_bound(sums.begin(), sums.end(), target) - sums.begin();
}

/// A node of `first` and one of `second`, in proportion to the product of their
/// weights; or -1 twice. `taken_by(node)` gives a vector of the nodes of
/// `second` that may not go with that one of `first`.
template <typename TakenBy>
std::pair<int64_t, int64_t> DrawFreePair(Key key, const NegativeEnd& first,
                                         const NegativeEnd& second,
                                         TakenBy taken_by) {
  Poll();
  const auto distinct = [&](int64_t node) {
    std::vector<int64_t> taken = taken_by(node);
    SortPolled(taken);
    taken.erase(std::unique(taken.begin(), taken.end()), taken.end());
    return taken;
  };
  uint64_t all = 0;
  ForEachPolled(0, second.size, [&](int64_t u) { all += second.Weight(u); });
  const int64_t one = DrawByMass(key.With(0), first.size, [&](int64_t v) {
    if (first.Weight(v) == 0) return __uint128_t{0};
    uint64_t free = all;
    for (const int64_t u : distinct(v)) free -= second.Weight(u);
    return static_cast<__uint128_t>(free) * first.Weight(v);
  });
  if (one < 0) return {-1, -1};
  const std::vector<int64_t> taken = distinct(one);
  const int64_t other = DrawByMass(key.With(1), second.size, [&](int64_t u) {
    return std::ranges::binary_search(taken, u) ? 0 : second.Weight(u);
  });
  // Only a write to the times between the two passes could leave none.
  GRAPH_CHECK_ARG(other >= 0, "the times changed while a batch was drawn");
  return {one, other};
}

/// Refuses the pair of -1 that a draw gives where it finds no negative. `src`
/// is the source that was fixed, or -1.
inline NodePair RequireNegative(NodePair pair, int64_t src) {
  GRAPH_CHECK_ARG(
      pair.dst >= 0, "there is no negative",
      src >= 0 ? Join(" from node ", src) : "",
      ": every pair that weights and times allow is a true edge; turn strict "
      "off to allow those");
  return pair;
}

}  // namespace graph::detail
