// LABOR's races for many rows at a time. It gets exactly the picks of
// LaborRule, in their order, or leaves the row to a race of its own.
//
// One race waits at each entrant for the heap that the last one left. So each
// row first lists its *contenders*, the edges that are likely enough to enter,
// without a heap. Then sixteen heaps, a row in each lane, take theirs in step,
// and check that no edge which was left out could have entered.
#pragma once

#include "sampling/cpu/open_rows.h"

namespace graph::detail {

/// Stands in the place of a row's first winner if its race is still to be run.
inline constexpr uint32_t kUndecided = UINT32_MAX;

/// Whether the hop draws a few unweighted picks from edges in stored order, by
/// LABOR, and the processor has vectors for it.
bool HasLaborRows(const HopView& view);

/// `winners` has as many places for each row as the fan-out. It gets the
/// offsets of the rows that do not take all their edges.
void RunLaborRaces(const HopView& view, RowChunk chunk, Span<uint32_t> winners);

}  // namespace graph::detail
