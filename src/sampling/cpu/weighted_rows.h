// A few weighted picks from each row. It gets exactly the picks of WeightedRule
// or WeightedDrawRule, and searches for those of many rows at a time.
#pragma once

#include <algorithm>

#include "sampling/cpu/open_rows.h"
#include "sampling/cpu/searches.h"

namespace graph::detail {

/// Prefetches a row's sums, or 16 lines spread evenly over them: those are the
/// first that a bisection reads. Unless it is inlined, GCC drops the call as
/// having no effect.
[[gnu::always_inline]] inline void PrefetchSums(const Rows& rows,
                                                const Row& row) {
  const int64_t count = row.end - row.begin;
  if (rows.sums.empty() || count == 0) return;
  const int64_t step = std::max<int64_t>(8, count / 16);
  for (int64_t at = count - 1; at > -step; at -= step) {
    __builtin_prefetch(
        &rows.sums[row.first + row.begin + std::max<int64_t>(at, 0)]);
  }
}

/// Whether the hop is such.
bool HasWeightedRows(const HopView& view);

class WeightedRows {
 public:
  /// The arguments are those of RulePicker.
  WeightedRows(StreamContext& ctx, const HopView& view, int64_t enough);

  void Pick(RowChunk chunk, EdgeColumns out);

 private:
  // A row of the chunk, and the place of its first pick.
  struct Repeat {
    int64_t row, place;
  };

  Span<const int64_t> Draw(RowChunk chunk);
  Span<const Repeat> Write(RowChunk chunk, Span<const int64_t> drawn,
                           EdgeColumns out);
  void Redraw(RowChunk chunk, Span<const Repeat> repeats, Span<int64_t> ids);

  HopView view_;
  Searches searches_;
  Scratch<Repeat> repeats_;
};

}  // namespace graph::detail
