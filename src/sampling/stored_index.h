// Indexes that live in a store's files: they are built a run of rows at a time,
// and checked before a kernel reads them.
#pragma once

#include "sampling/plan.h"

namespace graph::detail {

/// Rows::by_time for a run of rows, whose `times` are by position. `extremes`
/// holds the earliest and the latest time of the whole table.
Array TimeIndexOfRun(const Csr& run, const Array& times, const Array& extremes);
/// Rows::sums for the same, in the order of its `by_time`, which may be absent.
Array WeightIndexOfRun(const Csr& run, const Array& weights,
                       const Array& by_time);

/// Gives `adjacency`, after IndexTimes if it has times, the stored index in
/// place of a lazy one. It reads it once, in order.
/// @throws std::invalid_argument if no times and weights could have given it.
void AdoptIndex(Adjacency& adjacency, const StoredIndex& stored, int edge_type);

/// Requires two sound matrices, and reads each once, in order.
/// @throws std::invalid_argument unless `out` has sorted rows, and the edges of
/// `in` by a checksum.
void CheckIsTranspose(const Csr& in, const Csr& out);

}  // namespace graph::detail
