#pragma once

#include <optional>

#include "sampling/cpu/rule_picker.h"
#include "sampling/cpu/uniform_rows.h"

namespace graph::detail {

/// The picks of one hop over one edge type, counted but not yet made.
class Picks {
 public:
  virtual ~Picks() = default;

  virtual int64_t size() const = 0;
  /// Writes the next of them to the start of `out`, which has room for all that
  /// are left, and returns their number. Neighbours are codes. Rows are counted
  /// from `first_local`.
  virtual int64_t Next(Span<const int64_t> frontier, int64_t first_local,
                       EdgeColumns out) = 0;

 protected:
  /// About as many picks as stay in the cache between passes. Each pass begins
  /// and ends with memory idle, so fewer would be slower.
  static constexpr int64_t kChunk = 8192;
};

/// Picks from rows that this process holds, in chunks that stay in the cache.
class RowPicker final : public Picks {
 public:
  /// `rows` has the code of the row of each node of the frontier. Those are the
  /// nodes' own codes, except on a shard.
  RowPicker(StreamContext& ctx, const HopView& view, const Csr& csr,
            Span<const int64_t> rows);

  int64_t size() const override { return size_; }
  int64_t Next(Span<const int64_t> frontier, int64_t first_local,
               EdgeColumns out) override;

 private:
  Progress PickChunk(Span<const int64_t> frontier, int64_t first_local,
                     EdgeColumns out);

  HopView view_;
  const Csr& csr_;
  Scratch<Row> rows_;
  Scratch<PlainRow> plain_rows_;       // In place of `rows_`.
  std::optional<RulePicker> by_rule_;  // Unless the hop HasUniformRows.
  int64_t size_ = 0, next_row_ = 0;
};

}  // namespace graph::detail
