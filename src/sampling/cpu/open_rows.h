// HopView::Open for a whole frontier, a step at a time, so that the rows wait
// for memory together.
#pragma once

#include "sampling/hop_loop.h"

namespace graph::detail {

/// All that a plain hop needs of a Row, in half the memory.
struct PlainRow {
  int64_t first;
  uint32_t degree;
};

/// Consecutive rows of a frontier.
struct RowChunk {
  Span<const int64_t> codes;
  Span<const Row> rows;
  int64_t first_local;
};

/// Opens the row of each of `codes`. Returns the number of picks.
int64_t OpenRows(StreamContext& ctx, const HopView& view,
                 Span<const int64_t> codes, Span<Row> opened);
/// The same for a plain hop, with a positive fan-out.
int64_t OpenRows(const HopView& view, Span<const int64_t> nodes,
                 Span<PlainRow> opened);

}  // namespace graph::detail
