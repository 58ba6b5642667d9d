// The commonest hop: distinct uniform picks from rows that nothing narrows. It
// gets exactly the picks of pick.h, with half the scratch, and draws them for
// eight rows at a time.
#pragma once

#include <utility>

#include "sampling/hop_loop.h"

namespace graph::detail {

struct PlainRow {
  int64_t first;
  uint32_t degree;
};

/// Whether the hop is plain, and the processor has the instructions for it.
bool HasPlainRows(const HopView& view);

/// As OpenRows.
int64_t OpenPlainRows(const HopView& view, Span<const int64_t> frontier,
                      Span<PlainRow> opened);

/// As PickRows, but it leaves `out.neighbors` unset, and may scribble on `out`
/// past the picks that it makes.
std::pair<int64_t, int64_t> PickPlainRows(const HopView& view,
                                          Span<const int64_t> frontier,
                                          int64_t first_local,
                                          Span<const PlainRow> opened,
                                          int64_t begin, int64_t enough,
                                          EdgeColumns out);

/// As ReadNeighbors, for what PickPlainRows left.
void ReadPlainNeighbors(const Csr& csr, EdgeColumns picks);

}  // namespace graph::detail
