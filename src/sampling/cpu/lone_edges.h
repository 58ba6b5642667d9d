// Rows with one edge or none, as a table's references to another table make
// them. They leave nothing to search or to draw, and are most of the rows that
// a batch of a relational database opens.
#pragma once

#include <memory>

#include "sampling/cpu/row_picker.h"

namespace graph::detail {

/// The picks that a RowPicker would make. Null unless all the rows of
/// `frontier` are such rows, and only time can make an edge ineligible. Plain
/// rows are left to their own loops.
std::unique_ptr<Picks> PickLoneEdges(StreamContext& ctx, const HopView& view,
                                     const Csr& csr,
                                     Span<const int64_t> frontier);

}  // namespace graph::detail
