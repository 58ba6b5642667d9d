// FillByRace on the CPU: the same winners, in the same order, for less work.
//
// Each entry of the heap holds a *rank*, 32 bits that order nearly as its
// ticket does, so that no ticket is computed twice. Only where two ranks are
// too close to tell do the tickets themselves decide, which keeps floating
// point out of the result. Edges are hashed in vectors, and only those that
// might beat the worst winner are looked at one by one.
#pragma once

#include <vector>

#include "sampling/rules/rule.h"

namespace graph::detail {

struct Race {
  const Rows& rows;
  const Row& row;
  Key key;
  bool weighted;
  /// Whether an edge's number comes from its neighbour, or from its offset.
  bool by_neighbor;
};

/// Fills `picks`, which are fewer than the eligible edges or just one. `heap`
/// is scratch.
void RunRace(const Race& race, Span<uint32_t> picks,
             std::vector<uint64_t>& heap);

}  // namespace graph::detail
