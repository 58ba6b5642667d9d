#include "loader/queries.h"

#include "array/kernels.h"
#include "loader/residence.h"

namespace graph::detail {

EdgeQueries::EdgeQueries(StreamContext& ctx, const Graph& graph, int edge_type,
                         Direction direction)
    : rows_(direction == Direction::kIn ? graph.in_edges(edge_type)
                                        : graph.out_edges(edge_type)) {
  rows_.edge_ids = {};
  if (ctx.device().is_cpu()) return;
  for (Array* array : {&rows_.indptr, &rows_.indices}) {
    *array = MakeResident(ctx, {*array}, Placement::kDevice, PinLimit::kNone);
  }
}

Array EdgeQueries::Degrees(StreamContext& ctx, const Array& ids) const {
  CheckIds(ctx, "ids", ids, rows_.num_rows, "nodes");
  return ArrayKernelsOf(ctx).DegreesOf(ctx, rows_, ids);
}

Csr EdgeQueries::Neighbors(StreamContext& ctx, const Array& ids) const {
  CheckIds(ctx, "ids", ids, rows_.num_rows, "nodes");
  return ArrayKernelsOf(ctx).SliceRows(ctx, rows_, ids);
}

Array EdgeQueries::HasEdges(StreamContext& ctx, const Array& src,
                            const Array& dst) const {
  CheckIds(ctx, "src", src, rows_.num_rows, "nodes");
  CheckIds(ctx, "dst", dst, rows_.num_cols, "nodes");
  GRAPH_CHECK_ARG(src.rows() == dst.rows(), "src has ", src.rows(),
                  " ids and dst ", dst.rows(), "; give as many of each");
  return ArrayKernelsOf(ctx).HasEntries(ctx, rows_, src, dst);
}

}  // namespace graph::detail
