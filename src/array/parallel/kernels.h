// The array kernels for any executor.
#pragma once

#include "array/encodings.h"
#include "array/kernels.h"
#include "array/parallel/rows.h"
#include "runtime/executor.h"
#include "runtime/one_off.h"

namespace graph::detail {

/// The row whose entries, by `offsets`, include `entry`.
GRAPH_HOST_DEVICE inline int64_t RowOf(Span<const int64_t> offsets,
                                       int64_t entry) {
  return CountBelow(offsets, entry + 1) - 1;
}

template <typename Executor>
class ParallelArrayKernels : public ArrayKernels {
 public:
  int64_t FirstOutside(StreamContext& ctx, const Array& array,
                       int64_t limit) const override {
    const Ids ids(array);
    const Scratch<int64_t> first = NoPosition(ctx);
    auto* cell = reinterpret_cast<uint64_t*>(first.span().data());
    Executor::ForEach(ctx, "check ids", ids.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        if (ids[i] < 0 || ids[i] >= limit) AtomicMin(cell, i);
                      });
    return Download(ctx, first.span())[0];
  }

  int64_t FirstDescent(StreamContext& ctx, const Array& array) const override {
    const Ids ids(array);
    const Scratch<int64_t> first = NoPosition(ctx);
    auto* cell = reinterpret_cast<uint64_t*>(first.span().data());
    Executor::ForEach(ctx, "check order", ids.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        if (i > 0 && ids[i] < ids[i - 1]) AtomicMin(cell, i);
                      });
    return Download(ctx, first.span())[0];
  }

  void GroupByRow(StreamContext& ctx, const Coo& coo,
                  const Csr& csr) const override {
    const Ids rows(coo.row), cols(coo.col), ids(coo.edge_ids);
    const Ids indices(csr.indices), edge_ids(csr.edge_ids);
    const Array sorted = NewIds(ctx, "rows", rows.size(), Use::kScratch);
    const Scratch<int64_t> order_memory(ctx, "order", rows.size());
    const auto keys = View<uint64_t>(sorted);
    const auto order = order_memory.span();
    Executor::ForEach(ctx, "list entries", rows.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        keys[i] = rows[i];
                        order[i] = i;
                      });
    SortByKey(ctx, keys, order);
    Executor::ForEach(ctx, "move entries", rows.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        indices.Set(i, cols[order[i]]);
                        edge_ids.Set(i, ids.OrPosition(order[i]));
                      });
    OffsetsOfSorted(ctx, sorted, csr.indptr);
  }

  void OffsetsOfSorted(StreamContext& ctx, const Array& sorted,
                       const Array& indptr) const override {
    const Ids rows(sorted);
    const auto offsets = View(indptr);
    Executor::ForEach(
        ctx, "offsets", offsets.size(), [=] GRAPH_KERNEL(int64_t row) {
          offsets[row] = PartitionPoint(
              0, rows.size(), [&](int64_t i) { return rows[i] < row; });
        });
  }

  void ExpandOffsets(StreamContext& ctx, const Array& indptr,
                     const Array& out) const override {
    const auto offsets = View<const int64_t>(indptr);
    const Ids rows(out);
    Executor::ForEach(
        ctx, "expand offsets", rows.size(),
        [=] GRAPH_KERNEL(int64_t i) { rows.Set(i, RowOf(offsets, i)); });
  }

  Csr SliceRows(StreamContext& ctx, const Csr& csr,
                const Array& chosen) const override {
    const Ids rows(chosen), indices(csr.indices), ids(csr.edge_ids);
    const auto indptr = View<const int64_t>(csr.indptr);
    Csr slice{rows.size(), csr.num_cols,
              NewIds(ctx, "indptr", rows.size() + 1)};
    const auto offsets = View(slice.indptr);
    Executor::ForEach(
        ctx, "count entries", offsets.size(), [=] GRAPH_KERNEL(int64_t i) {
          offsets[i] =
              i < rows.size() ? indptr[rows[i] + 1] - indptr[rows[i]] : 0;
        });
    Executor::ExclusiveSum(ctx, offsets);
    const int64_t count = Download(ctx, offsets.subspan(rows.size(), 1))[0];
    slice.indices = NewArray(ctx, "indices", {csr.indices.dtype(), count});
    slice.edge_ids = NewIds(ctx, "edge ids", count);
    const Ids new_indices(slice.indices), new_ids(slice.edge_ids);
    Executor::ForEach(ctx, "slice rows", count, [=] GRAPH_KERNEL(int64_t i) {
      const int64_t row = RowOf(offsets, i);
      const int64_t position = indptr[rows[row]] + i - offsets[row];
      new_indices.Set(i, indices[position]);
      new_ids.Set(i, ids.OrPosition(position));
    });
    return slice;
  }

  Array Degrees(StreamContext& ctx, const Csr& csr) const override {
    Array out = NewIds(ctx, "degrees", csr.num_rows);
    const auto degrees = View(out);
    const auto indptr = View<const int64_t>(csr.indptr);
    Executor::ForEach(ctx, "degrees", csr.num_rows,
                      [=] GRAPH_KERNEL(int64_t i) {
                        degrees[i] = indptr[i + 1] - indptr[i];
                      });
    return out;
  }

  Array FindEdges(StreamContext& ctx, const Csr& csr, const Array& row_ids,
                  const Array& col_ids) const override {
    const Ids rows(row_ids), cols(col_ids);
    const Ids indices(csr.indices), ids(csr.edge_ids);
    const auto indptr = View<const int64_t>(csr.indptr);
    Array out = NewIds(ctx, "found edges", rows.size());
    const auto found = View(out);
    Executor::ForEach(ctx, "find edges", rows.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        int64_t at = indptr[rows[i]];
                        const int64_t end = indptr[rows[i] + 1];
                        while (at < end && indices[at] != cols[i]) ++at;
                        found[i] = at < end ? ids.OrPosition(at) : -1;
                      });
    return out;
  }

  Array DegreesOf(StreamContext& ctx, const Csr& csr,
                  const Array& row_ids) const override {
    const Ids rows(row_ids);
    const auto indptr = View<const int64_t>(csr.indptr);
    Array out = NewIds(ctx, "degrees", rows.size());
    const auto degrees = View(out);
    Executor::ForEach(ctx, "degrees", rows.size(), [=] GRAPH_KERNEL(int64_t i) {
      degrees[i] = indptr[rows[i] + 1] - indptr[rows[i]];
    });
    return out;
  }

  Array HasEntries(StreamContext& ctx, const Csr& csr, const Array& row_ids,
                   const Array& col_ids) const override {
    const Ids rows(row_ids), cols(col_ids), indices(csr.indices);
    const auto indptr = View<const int64_t>(csr.indptr);
    Array out = NewArray(ctx, "found edges", {DType::kUInt8, rows.size()});
    const auto found = View<uint8_t>(out);
    Executor::ForEach(
        ctx, "search rows", rows.size(), [=] GRAPH_KERNEL(int64_t i) {
          const int64_t col = cols[i];
          const int64_t end = indptr[rows[i] + 1];
          const int64_t at =
              PartitionPoint(indptr[rows[i]], end,
                             [&](int64_t j) { return indices[j] < col; });
          found[i] = at < end && indices[at] == col;
        });
    return out;
  }

  void Gather(StreamContext& ctx, const Array& table, const RowIndex& index,
              const Array& out, const RowCache& cache) const override {
    DispatchUnit(table, out, [&](auto unit) {
      GatherUnits<Executor, decltype(unit)>(ctx, table, index, out, cache);
    });
  }

  void GatherWidened(StreamContext& ctx, const Array& table,
                     const RowIndex& index, Encoding encoding, const Array& out,
                     const RowCache& cache) const override {
    const RowCalls calls(out.shape().cols);
    Executor::ForEach(ctx, "gather", calls.For(out.rows()),
                      GatherWidenedCall{{table, cache},
                                        UnitRows<float>(out),
                                        Ids(index.ids),
                                        index.count,
                                        calls,
                                        encoding});
  }

  void Widen(StreamContext& ctx, const Array& rows, Encoding encoding,
             Span<float> out) const override {
    const auto numbers = View<const uint8_t>(rows);
    Executor::ForEach(ctx, "widen", out.size(), [=] GRAPH_KERNEL(int64_t i) {
      out[i] = Decode(encoding, numbers.data(), i);
    });
  }

  void Scatter(StreamContext& ctx, const Array& table, const Array& index,
               const Array& rows) const override {
    DispatchUnit(table, rows, [&](auto unit) {
      ScatterUnits<Executor, decltype(unit)>(ctx, table, index, rows);
    });
  }

 private:
  // A cell that reads as -1, and as the largest value to an unsigned minimum.
  static Scratch<int64_t> NoPosition(StreamContext& ctx) {
    Scratch<int64_t> cell(ctx, "position", 1);
    FillBytes(ctx, cell.span(), 0xFF);
    return cell;
  }
};

}  // namespace graph::detail
