// Parallel gather and scatter. Each call moves one unit: 16 bytes where the
// addresses allow it, with neighbouring calls on neighbouring units.
#pragma once

#include "array/kernels.h"
#include "runtime/executor.h"

namespace graph::detail {

struct alignas(16) WideUnit {
  uint64_t low, high;
};

/// The rows of a table, as units.
template <typename Unit>
class UnitRows {
 public:
  explicit UnitRows(const Array& table)
      : data_(table.data()),
        stride_(table.row_stride()),
        rows_(table.rows()),
        width_(table.shape().row_bytes() / int64_t{sizeof(Unit)}) {}

  GRAPH_HOST_DEVICE int64_t width() const { return width_; }
  GRAPH_HOST_DEVICE Span<Unit> operator[](int64_t row) const {
    GRAPH_ASSERT(row >= 0 && row < rows_, "row ", row,
                 " is outside a table of ", rows_);
    return {reinterpret_cast<Unit*>(data_ + row * stride_), width_};
  }

 private:
  std::byte* data_;
  int64_t stride_, rows_, width_;
};

/// Calls `function` with the widest unit that both tables are aligned for.
template <typename Function>
void DispatchUnit(const Array& a, const Array& b, Function function) {
  const auto bits = reinterpret_cast<uintptr_t>(a.data()) |
                    reinterpret_cast<uintptr_t>(b.data()) | a.row_stride() |
                    b.row_stride() | a.shape().row_bytes();
  if (bits % 16 == 0) return function(WideUnit{});
  if (bits % 8 == 0) return function(uint64_t{});
  if (bits % 4 == 0) return function(uint32_t{});
  if (bits % 2 == 0) return function(uint16_t{});
  function(uint8_t{});
}

// A GPU reads host memory in aligned lines of 128 bytes, one request for each
// line that a warp touches. For a table in host memory each row therefore gets
// a whole number of lines' worth of calls, shifted so that they start on a line
// boundary. The calls that fall outside the row do nothing.
template <typename Executor, typename Unit>
void GatherUnits(StreamContext& ctx, const Array& table, const Array& index,
                 const Array& out, const RowCache& cache) {
  constexpr int64_t kLine = 128;
  constexpr int64_t kLineUnits = kLine / sizeof(Unit);
  const UnitRows<Unit> from(table), to(out), cached(cache.rows);
  const Ids ids(index);
  const auto slots = View<const int32_t>(cache.slots);
  const auto hits = View<uint64_t>(cache.hits);
  const bool by_line =
      table.buffer()->memory() == Memory::kPinned && to.width() >= kLineUnits;
  const int64_t calls =
      by_line ? (to.width() + 2 * kLineUnits - 2) / kLineUnits * kLineUnits
              : to.width();
  Executor::ForEach(
      ctx, "gather", ids.size() * calls, [=] GRAPH_KERNEL(int64_t call) {
        const int64_t i = call / calls;
        int64_t unit = call - i * calls;
        const int64_t row = ids[i];
        const int64_t slot = slots.empty() ? -1 : slots[row];
        if (slot >= 0 && unit == 0) {
          AtomicIncrement(&hits[i % RowCache::kCounters]);
        }
        const Span<Unit> source = slot >= 0 ? cached[slot] : from[row];
        if (by_line) {
          unit -=
              reinterpret_cast<uintptr_t>(source.data()) % kLine / sizeof(Unit);
        }
        if (unit >= 0 && unit < source.size()) to[i][unit] = source[unit];
      });
}

// After a stable sort by target, the last of each run is the row that wins.
template <typename Executor, typename Unit>
void ScatterUnits(StreamContext& ctx, const Array& table, const Array& index,
                  const Array& rows) {
  const Ids ids(index);
  const Scratch<int64_t> target_memory(ctx, "scatter targets", ids.size());
  const Scratch<int64_t> source_memory(ctx, "scatter sources", ids.size());
  const auto targets = target_memory.span();
  const auto sources = source_memory.span();
  Executor::ForEach(ctx, "list rows", ids.size(), [=] GRAPH_KERNEL(int64_t i) {
    targets[i] = ids[i];
    sources[i] = i;
  });
  Executor::SortPairs(ctx, targets, sources, table.rows());
  const UnitRows<Unit> from(rows), to(table);
  Executor::ForEach(
      ctx, "scatter", ids.size() * to.width(), [=] GRAPH_KERNEL(int64_t call) {
        const int64_t i = call / to.width();
        const int64_t unit = call - i * to.width();
        if (i + 1 < targets.size() && targets[i + 1] == targets[i]) return;
        to[targets[i]][unit] = from[sources[i]][unit];
      });
}

}  // namespace graph::detail
