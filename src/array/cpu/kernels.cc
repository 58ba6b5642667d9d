// The CPU runs the parallel kernels in a plain loop, except where one thread
// has a better algorithm.
#include "array/parallel/kernels.h"

#include <cstring>

#include "array/cpu/gather.h"

namespace graph::detail {
namespace {

constexpr int64_t kAhead = 32;

// Sets counts[row + 1] to the number of entries in each row.
template <typename Id>
void CountRows(Span<Id> rows, Span<int64_t> counts) {
  std::fill(counts.begin(), counts.end(), 0);
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (i + kAhead < rows.size()) {
      __builtin_prefetch(&counts[rows[i + kAhead] + int64_t{1}]);
    }
    ++counts[rows[i] + int64_t{1}];
  }
}

// A counting sort. indptr[row + 1] serves as the row's cursor, and so ends up
// as the start of the next row.
template <typename Id>
void CountingSort(Span<Id> rows, const Coo& coo, const Csr& csr) {
  const auto indptr = View(csr.indptr);
  CountRows(rows, indptr);
  const auto cursors = indptr.subspan(1, csr.num_rows);
  int64_t sum = 0;
  for (int64_t& cursor : cursors) sum += std::exchange(cursor, sum);

  const Ids cols(coo.col), ids(coo.edge_ids);
  const Ids indices(csr.indices), edge_ids(csr.edge_ids);
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kAhead < rows.size()) {
      __builtin_prefetch(&cursors[rows[i + 2 * kAhead]]);
      const int64_t later = cursors[rows[i + kAhead]];
      __builtin_prefetch(indices.address(later));
      __builtin_prefetch(edge_ids.address(later));
    }
    const int64_t position = cursors[rows[i]]++;
    indices.Set(position, cols[i]);
    edge_ids.Set(position, ids.OrPosition(i));
  }
}

class CpuKernels : public ParallelArrayKernels<HostExecutor> {
 public:
  int64_t FirstOutside(StreamContext&, const Array& array,
                       int64_t limit) const override {
    return DispatchIds(array, [&](auto ids) -> int64_t {
      const auto* bad = std::find_if(ids.begin(), ids.end(), [&](int64_t id) {
        return id < 0 || id >= limit;
      });
      return bad == ids.end() ? -1 : bad - ids.begin();
    });
  }

  int64_t FirstDescent(StreamContext&, const Array& array) const override {
    return DispatchIds(array, [](auto ids) -> int64_t {
      const auto* fall = std::is_sorted_until(ids.begin(), ids.end());
      return fall == ids.end() ? -1 : fall - ids.begin();
    });
  }

  void GroupByRow(StreamContext&, const Coo& coo,
                  const Csr& csr) const override {
    DispatchIds(coo.row, [&](auto rows) { CountingSort(rows, coo, csr); });
  }

  void OffsetsOfSorted(StreamContext&, const Array& sorted,
                       const Array& indptr) const override {
    const auto offsets = View(indptr);
    std::fill(offsets.begin(), offsets.end(), 0);
    DispatchIds(sorted, [&](auto rows) {
      for (int64_t i = 0; i < rows.size(); ++i) {
        offsets[rows[i] + int64_t{1}] = i + 1;
      }
    });
    // An empty row ends where the one before it does.
    for (int64_t row = 1; row < offsets.size(); ++row) {
      offsets[row] = std::max(offsets[row], offsets[row - 1]);
    }
  }

  void ExpandOffsets(StreamContext&, const Array& indptr,
                     const Array& out) const override {
    const auto offsets = View(indptr);
    DispatchIds(out, [&]<typename Id>(Span<Id> rows) {
      for (int64_t row = 0; row + 1 < offsets.size(); ++row) {
        const auto run =
            rows.subspan(offsets[row], offsets[row + 1] - offsets[row]);
        std::fill(run.begin(), run.end(), static_cast<Id>(row));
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
    for (int64_t i = 0; i < ids.size(); ++i) {
      std::memmove(table.data() + ids[i] * table.row_stride(),
                   rows.data() + i * rows.row_stride(),
                   rows.shape().row_bytes());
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
