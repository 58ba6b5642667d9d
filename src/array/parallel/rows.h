// Parallel gather and scatter. Up to 32 neighbouring calls share a row, and
// take its units in turn: 16 bytes each, where the addresses allow it.
#pragma once

#include <bit>

#include "array/encodings.h"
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

/// Deals calls to rows by a shift, as a GPU divides 64-bit numbers slowly.
class RowCalls {
 public:
  explicit RowCalls(int64_t width)
      : shift_(std::bit_width(std::min<uint64_t>(width, Warp::kSize) - 1)) {}

  int64_t For(int64_t rows) const { return rows << shift_; }
  GRAPH_HOST_DEVICE int64_t per_row() const { return 1 << shift_; }
  GRAPH_HOST_DEVICE int64_t RowOf(int64_t call) const { return call >> shift_; }
  GRAPH_HOST_DEVICE int64_t PlaceOf(int64_t call) const {
    return call & (per_row() - 1);
  }

 private:
  int shift_;
};

/// A table's rows, read from its cache where that has them.
template <typename Unit>
class CachedRows {
 public:
  CachedRows(const Array& table, const RowCache& cache)
      : table_(table),
        cached_(cache.rows),
        slots_(View<const int32_t>(cache.slots)),
        hits_(View<uint64_t>(cache.hits)) {}

  /// Of the calls that share a row, one `counts` the hit.
  GRAPH_HOST_DEVICE Span<Unit> Read(int64_t row, bool counts) const {
    const int64_t slot = slots_.empty() ? -1 : slots_[row];
    if (slot < 0) return table_[row];
    if (counts) AtomicIncrement(&hits_[slot & (RowCache::kCounters - 1)]);
    return cached_[slot];
  }

 private:
  UnitRows<Unit> table_, cached_;
  Span<const int32_t> slots_;
  Span<uint64_t> hits_;
};

// A GPU reads host memory in aligned lines of 128 bytes, one request for each
// line that a warp touches. For a table in host memory, a row's calls are
// therefore shifted to start on a line.
template <typename Unit>
struct GatherCall {
  CachedRows<Unit> from;
  UnitRows<Unit> to;
  Ids ids;
  const int64_t* count;
  RowCalls calls;
  uintptr_t line_mask;

  GRAPH_KERNEL void operator()(int64_t call) const {
    const int64_t i = calls.RowOf(call);
    if (count != nullptr && i >= *count) return;
    int64_t unit = calls.PlaceOf(call);
    const Span<Unit> source = from.Read(ids[i], unit == 0);
    unit -=
        (reinterpret_cast<uintptr_t>(source.data()) & line_mask) / sizeof(Unit);
    for (; unit < source.size(); unit += calls.per_row()) {
      if (unit >= 0) to[i][unit] = source[unit];
    }
  }
};

template <typename Executor, typename Unit>
void GatherUnits(StreamContext& ctx, const Array& table, const RowIndex& index,
                 const Array& out, const RowCache& cache) {
  constexpr int64_t kLine = 128;
  const UnitRows<Unit> to(out);
  const bool by_line = table.buffer()->memory() == Memory::kPinned &&
                       out.shape().row_bytes() >= kLine;
  const RowCalls calls(by_line ? Warp::kSize : to.width());
  Executor::ForEach(ctx, "gather", calls.For(out.rows()),
                    GatherCall<Unit>{{table, cache},
                                     to,
                                     Ids(index.ids),
                                     index.count,
                                     calls,
                                     by_line ? uintptr_t{kLine - 1} : 0});
}

struct GatherWidenedCall {
  CachedRows<uint8_t> from;
  UnitRows<float> to;
  Ids ids;
  const int64_t* count;
  RowCalls calls;
  Encoding encoding;

  GRAPH_KERNEL void operator()(int64_t call) const {
    const int64_t i = calls.RowOf(call);
    if (count != nullptr && i >= *count) return;
    int64_t at = calls.PlaceOf(call);
    const uint8_t* numbers = from.Read(ids[i], at == 0).data();
    for (; at < to.width(); at += calls.per_row()) {
      to[i][at] = Decode(encoding, numbers, at);
    }
  }
};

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
  const RowCalls calls(to.width());
  Executor::ForEach(
      ctx, "scatter", calls.For(ids.size()), [=] GRAPH_KERNEL(int64_t call) {
        const int64_t i = calls.RowOf(call);
        if (i + 1 < targets.size() && targets[i + 1] == targets[i]) return;
        for (int64_t unit = calls.PlaceOf(call); unit < to.width();
             unit += calls.per_row()) {
          to[targets[i]][unit] = from[sources[i]][unit];
        }
      });
}

}  // namespace graph::detail
