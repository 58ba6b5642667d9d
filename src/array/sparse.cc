#include "graph/sparse.h"

#include "array/kernels.h"

namespace graph {
namespace detail {

Csr CooToCsr(Lane& lane, const Coo& coo) {
  const ArrayKernels& kernels = ArrayKernelsOf(lane);
  Csr csr{coo.num_rows, coo.num_cols,
          NewIds(lane, "indptr", coo.num_rows + 1, Use::kLasting), coo.col,
          coo.edge_ids};
  if (kernels.FirstDescent(lane, coo.row) < 0) {
    kernels.OffsetsOfSorted(lane, coo.row, csr.indptr);
  } else {
    const int64_t count = coo.row.rows();
    const DType id_type =
        coo.edge_ids ? coo.edge_ids.dtype() : IdTypeFor(count);
    csr.indices = NewArray(lane, "indices", coo.col.shape(), Use::kLasting);
    csr.edge_ids = NewArray(lane, "edge ids", {id_type, count}, Use::kLasting);
    kernels.GroupByRow(lane, coo, csr);
  }
  lane.EndStage("COO to CSR");
  if (IsChecked()) CheckCsr(lane, csr);
  return csr;
}

Coo CsrToCoo(Lane& lane, const Csr& csr) {
  const DType dtype = std::max(csr.indices.dtype(), IdTypeFor(csr.num_rows));
  const Array rows =
      NewArray(lane, "rows", {dtype, csr.indices.rows()}, Use::kLasting);
  ArrayKernelsOf(lane).ExpandOffsets(lane, csr.indptr, rows);
  lane.EndStage("CSR to COO");
  if (IsChecked()) CheckIds(lane, "row", rows, csr.num_rows, "rows");
  return {csr.num_rows, csr.num_cols, rows, csr.indices, csr.edge_ids};
}

Csr Transpose(Lane& lane, const Csr& csr) {
  const Coo coo = CsrToCoo(lane, csr);
  return CooToCsr(lane,
                  {coo.num_cols, coo.num_rows, coo.col, coo.row, coo.edge_ids});
}

}  // namespace detail

Csr CooToCsr(Context& context, const Coo& coo) {
  detail::Lane& lane = context.lane();
  GRAPH_CHECK_ARG(coo.num_rows >= 0 && coo.num_cols >= 0, "the shape is ",
                  coo.num_rows, " by ", coo.num_cols,
                  "; neither may be negative");
  detail::CheckIds(lane, "row", coo.row, coo.num_rows, "rows");
  detail::CheckIds(lane, "col", coo.col, coo.num_cols, "columns");
  if (coo.edge_ids) detail::CheckIdVector(lane, "edge_ids", coo.edge_ids);
  GRAPH_CHECK_ARG(coo.col.rows() == coo.row.rows() &&
                      (!coo.edge_ids || coo.edge_ids.rows() == coo.row.rows()),
                  "row has ", coo.row.rows(),
                  " entries; col and edge_ids must have as many");
  return detail::CooToCsr(lane, coo);
}

Coo CsrToCoo(Context& context, const Csr& csr) {
  detail::CheckCsr(context.lane(), csr);
  return detail::CsrToCoo(context.lane(), csr);
}

Csr Transpose(Context& context, const Csr& csr) {
  detail::CheckCsr(context.lane(), csr);
  return detail::Transpose(context.lane(), csr);
}

Csr SortColumns(Context& context, const Csr& csr) {
  return detail::Transpose(context.lane(), Transpose(context, csr));
}

Csr SliceRows(Context& context, const Csr& csr, const Array& rows) {
  detail::Lane& lane = context.lane();
  detail::CheckCsr(lane, csr);
  detail::CheckIds(lane, "rows", rows, csr.num_rows, "rows");
  return detail::ArrayKernelsOf(lane).SliceRows(lane, csr, rows);
}

Array Degrees(Context& context, const Csr& csr) {
  detail::CheckCsr(context.lane(), csr);
  return detail::ArrayKernelsOf(context.lane()).Degrees(context.lane(), csr);
}

Array FindEdges(Context& context, const Csr& csr, const Array& rows,
                const Array& cols) {
  detail::Lane& lane = context.lane();
  detail::CheckCsr(lane, csr);
  detail::CheckIds(lane, "rows", rows, csr.num_rows, "rows");
  detail::CheckIds(lane, "cols", cols, csr.num_cols, "columns");
  GRAPH_CHECK_ARG(rows.rows() == cols.rows(), "rows has ", rows.rows(),
                  " entries and cols ", cols.rows(), "; give as many of each");
  return detail::ArrayKernelsOf(lane).FindEdges(lane, csr, rows, cols);
}

}  // namespace graph
