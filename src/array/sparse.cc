#include "graph/sparse.h"

#include "array/kernels.h"

namespace graph {
namespace detail {

Csr CooToCsr(StreamContext& ctx, const Coo& coo) {
  const ArrayKernels& kernels = ArrayKernelsOf(ctx);
  Csr csr{coo.num_rows, coo.num_cols,
          NewIds(ctx, "indptr", coo.num_rows + 1, Use::kLasting), coo.col,
          coo.edge_ids};
  if (kernels.FirstDescent(ctx, coo.row) < 0) {
    kernels.OffsetsOfSorted(ctx, coo.row, csr.indptr);
  } else {
    const int64_t count = coo.row.rows();
    const DType id_type =
        coo.edge_ids ? coo.edge_ids.dtype() : IdTypeFor(count);
    csr.indices = NewArray(ctx, "indices", coo.col.shape(), Use::kLasting);
    csr.edge_ids = NewArray(ctx, "edge ids", {id_type, count}, Use::kLasting);
    kernels.GroupByRow(ctx, coo, csr);
  }
  ctx.EndStage("COO to CSR");
  if (IsChecked()) CheckCsr(ctx, csr);
  return csr;
}

Coo CsrToCoo(StreamContext& ctx, const Csr& csr) {
  const DType dtype = std::max(csr.indices.dtype(), IdTypeFor(csr.num_rows));
  const Array rows =
      NewArray(ctx, "rows", {dtype, csr.indices.rows()}, Use::kLasting);
  ArrayKernelsOf(ctx).ExpandOffsets(ctx, csr.indptr, rows);
  ctx.EndStage("CSR to COO");
  if (IsChecked()) CheckIds(ctx, "row", rows, csr.num_rows, "rows");
  return {csr.num_rows, csr.num_cols, rows, csr.indices, csr.edge_ids};
}

Csr Transpose(StreamContext& ctx, const Csr& csr) {
  const Coo coo = CsrToCoo(ctx, csr);
  return CooToCsr(ctx,
                  {coo.num_cols, coo.num_rows, coo.col, coo.row, coo.edge_ids});
}

}  // namespace detail

Csr CooToCsr(Context& context, const Coo& coo) {
  detail::StreamContext& ctx = context.stream_context();
  GRAPH_CHECK_ARG(coo.num_rows >= 0 && coo.num_cols >= 0, "the shape is ",
                  coo.num_rows, " by ", coo.num_cols,
                  "; neither may be negative");
  detail::CheckIds(ctx, "row", coo.row, coo.num_rows, "rows");
  detail::CheckIds(ctx, "col", coo.col, coo.num_cols, "columns");
  if (coo.edge_ids) detail::CheckIdVector(ctx, "edge_ids", coo.edge_ids);
  GRAPH_CHECK_ARG(coo.col.rows() == coo.row.rows() &&
                      (!coo.edge_ids || coo.edge_ids.rows() == coo.row.rows()),
                  "row has ", coo.row.rows(),
                  " entries; col and edge_ids must have as many");
  return detail::CooToCsr(ctx, coo);
}

Coo CsrToCoo(Context& context, const Csr& csr) {
  detail::CheckCsr(context.stream_context(), csr);
  return detail::CsrToCoo(context.stream_context(), csr);
}

Csr Transpose(Context& context, const Csr& csr) {
  detail::CheckCsr(context.stream_context(), csr);
  return detail::Transpose(context.stream_context(), csr);
}

Csr SortColumns(Context& context, const Csr& csr) {
  return detail::Transpose(context.stream_context(), Transpose(context, csr));
}

Csr SliceRows(Context& context, const Csr& csr, const Array& rows) {
  detail::StreamContext& ctx = context.stream_context();
  detail::CheckCsr(ctx, csr);
  detail::CheckIds(ctx, "rows", rows, csr.num_rows, "rows");
  return detail::ArrayKernelsOf(ctx).SliceRows(ctx, csr, rows);
}

Array Degrees(Context& context, const Csr& csr) {
  detail::CheckCsr(context.stream_context(), csr);
  return detail::ArrayKernelsOf(context.stream_context())
      .Degrees(context.stream_context(), csr);
}

Array FindEdges(Context& context, const Csr& csr, const Array& rows,
                const Array& cols) {
  detail::StreamContext& ctx = context.stream_context();
  detail::CheckCsr(ctx, csr);
  detail::CheckIds(ctx, "rows", rows, csr.num_rows, "rows");
  detail::CheckIds(ctx, "cols", cols, csr.num_cols, "columns");
  GRAPH_CHECK_ARG(rows.rows() == cols.rows(), "rows has ", rows.rows(),
                  " entries and cols ", cols.rows(), "; give as many of each");
  return detail::ArrayKernelsOf(ctx).FindEdges(ctx, csr, rows, cols);
}

}  // namespace graph
