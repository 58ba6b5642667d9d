// The CPU runs the parallel kernels in a plain loop, except where one thread
// has a better algorithm.
#include "array/parallel/kernels.h"

#include <cstring>

#include "array/cpu/first_touch.h"
#include "array/cpu/gather.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

constexpr int64_t kAhead = 32;

void FillWithZeros(Span<int64_t> values) {
  ForEachPolled(0, values.size(), [=](int64_t i) { values[i] = 0; });
}

// Sets counts[row + 1] to the number of entries in each row.
template <typename Id>
void CountRows(Span<Id> rows, Span<int64_t> counts) {
  FillWithZeros(counts);
  ForEachPolled(0, rows.size(), [=](int64_t i) {
    if (i + kAhead < rows.size()) {
      __builtin_prefetch(&counts[rows[i + kAhead] + int64_t{1}]);
    }
    ++counts[rows[i] + int64_t{1}];
  });
}

// A counting sort. indptr[row + 1] serves as the row's cursor, and so ends up
// as the start of the next row.
template <typename Id>
void CountingSort(Span<Id> rows, const Coo& coo, const Csr& csr) {
  const auto indptr = View(csr.indptr);
  CountRows(rows, indptr);
  const auto cursors = indptr.subspan(1, csr.num_rows);
  int64_t sum = 0;
  ForEachPolled(0, cursors.size(),
                [&](int64_t row) { sum += std::exchange(cursors[row], sum); });

  TouchPages(csr.indices);
  TouchPages(csr.edge_ids);
  const Ids cols(coo.col), ids(coo.edge_ids);
  const Ids indices(csr.indices), edge_ids(csr.edge_ids);
  ForEachPolled(0, rows.size(), [=](int64_t i) {
    if (i + 2 * kAhead < rows.size()) {
      __builtin_prefetch(&cursors[rows[i + 2 * kAhead]]);
      const int64_t later = cursors[rows[i + kAhead]];
      __builtin_prefetch(indices.address(later));
      __builtin_prefetch(edge_ids.address(later));
    }
    const int64_t position = cursors[rows[i]]++;
    indices.Set(position, cols[i]);
    edge_ids.Set(position, ids.OrPosition(i));
  });
}

class CpuKernels : public ParallelArrayKernels<HostExecutor> {
 public:
  int64_t FirstOutside(StreamContext&, const Array& array,
                       int64_t limit) const override {
    return DispatchIds(array, [&](auto ids) -> int64_t {
      return FindPolled(0, ids.size(), [=](int64_t i) {
        return ids[i] < 0 || ids[i] >= limit;
      });
    });
  }

  int64_t FirstDescent(StreamContext&, const Array& array) const override {
    return DispatchIds(array, [](auto ids) -> int64_t {
      return FindPolled(1, ids.size(),
                        [=](int64_t i) { return ids[i] < ids[i - 1]; });
    });
  }

  void GroupByRow(StreamContext&, const Coo& coo,
                  const Csr& csr) const override {
    DispatchIds(coo.row, [&](auto rows) { CountingSort(rows, coo, csr); });
  }

  void OffsetsOfSorted(StreamContext&, const Array& sorted,
                       const Array& indptr) const override {
    const auto offsets = View(indptr);
    FillWithZeros(offsets);
    DispatchIds(sorted, [&](auto rows) {
      ForEachPolled(0, rows.size(),
                    [=](int64_t i) { offsets[rows[i] + int64_t{1}] = i + 1; });
    });
    // An empty row ends where the one before it does.
    ForEachPolled(1, offsets.size(), [=](int64_t row) {
      offsets[row] = std::max(offsets[row], offsets[row - 1]);
    });
  }

  void ExpandOffsets(StreamContext&, const Array& indptr,
                     const Array& out) const override {
    const auto offsets = View(indptr);
    DispatchIds(out, [&]<typename Id>(Span<Id> rows) {
      for (int64_t row = 0; row + 1 < offsets.size(); ++row) {
        PollAt(row);
        ForEachPolled(offsets[row], offsets[row + 1],
                      [=](int64_t at) { rows[at] = static_cast<Id>(row); });
      }
    });
  }

  void Gather(StreamContext&, const Array& table, const RowIndex& index,
              const Array& out, const RowCache&) const override {
    GatherOnCpu(table, index.ids, out);
  }

  void GatherWidened(StreamContext& ctx, const Array& table,
                     const RowIndex& index, Encoding encoding, const Array& out,
                     const RowCache&) const override {
    if (GatherWidenedOnCpu(table, index.ids, encoding, out)) return;
    const Array rows = GatherRows(ctx, table, index, {}, Use::kScratch);
    WidenOnCpu(encoding, rows.data(), View<float>(out));
  }

  void Widen(StreamContext&, const Array& rows, Encoding encoding,
             Span<float> out) const override {
    WidenOnCpu(encoding, rows.data(), out);
  }

  void Scatter(StreamContext&, const Array& table, const Array& index,
               const Array& rows) const override {
    const Ids ids(index);
    const int64_t bytes = rows.shape().row_bytes();
    for (int64_t i = 0; i < ids.size(); ++i) {
      PollAtRow(i, bytes);
      std::memmove(table.data() + ids[i] * table.row_stride(),
                   rows.data() + i * rows.row_stride(), bytes);
    }
  }
};

}  // namespace

const ArrayKernels& ArrayKernelsOf(const StreamContext& ctx) {
  static constexpr CpuKernels kCpu;
  static constexpr ParallelArrayKernels<HostExecutor> kParallel;
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) return CudaArrayKernels();
#endif
  if (ctx.device().is_cpu()) return kCpu;
  return kParallel;
}

}  // namespace graph::detail
