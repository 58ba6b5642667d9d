#pragma once

#include <optional>
#include <vector>

#include "sampling/cpu/weighted_rows.h"

namespace graph::detail {

/// Picks by any rule. Those that search or race do so by the CPU's own means.
class RulePicker {
 public:
  /// A chunk's rows but the last must have at most `enough` picks in all.
  RulePicker(StreamContext& ctx, const HopView& view, int64_t enough);

  /// For each pick, leaves first + offset in `out.ids` and the row's local id
  /// in `out.rows`.
  void Pick(RowChunk chunk, EdgeColumns out);

 private:
  // What to prefetch for a row.
  enum class Warm { kNothing, kSums, kEntrants };

  template <typename Rule>
  void PickBy(Rule rule, RowChunk chunk, EdgeColumns out);
  template <typename Fill>
  void FillEach(RowChunk chunk, EdgeColumns out, Warm warm, Fill fill);

  HopView view_;
  std::optional<WeightedRows> weighted_;
  std::vector<uint32_t> offsets_, winners_;
  std::vector<uint64_t> heap_;
};

}  // namespace graph::detail
