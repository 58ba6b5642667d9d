// The commonest hop: a few distinct uniform picks from each row. It gets
// exactly the picks of UniformRule, and draws them for many rows at a time.
#pragma once

#include "sampling/cpu/open_rows.h"

namespace graph::detail {

/// Whether the hop is such, has no mask, and the processor has vectors for it.
bool HasUniformRows(const HopView& view);

struct Progress {
  int64_t rows, picks;
};

/// Picks for the first of `rows`, whose codes are `codes`, until about `enough`
/// picks are made. It leaves what RulePicker::Pick does, and may scribble on
/// `out` past that.
Progress PickUniform(const HopView& view, Span<const int64_t> codes,
                     Span<const PlainRow> rows, int64_t first_local,
                     int64_t enough, EdgeColumns out);
Progress PickUniform(const HopView& view, Span<const int64_t> codes,
                     Span<const Row> rows, int64_t first_local, int64_t enough,
                     EdgeColumns out);

}  // namespace graph::detail
