#include "sampling/gpu_edges.h"

#include "array/kernels.h"
#include "sampling/graph_part.h"

namespace graph::detail {
namespace {

Csr SortOnGpu(StreamContext& ctx, const Graph& nodes, const EdgeList& list) {
  const Coo coo{nodes.num_nodes(list.dst_type), nodes.num_nodes(list.src_type),
                Upload(ctx, "dst", list.dst, Use::kLasting),
                Upload(ctx, "src", list.src, Use::kLasting)};
  const int64_t count = coo.row.rows();
  GRAPH_CHECK_ARG(coo.col.rows() == count, "src and dst differ in length");
  CheckIds(ctx, "src", coo.col, coo.num_cols, "nodes");
  CheckIds(ctx, "dst", coo.row, coo.num_rows, "nodes");
  const ArrayKernels& kernels = ArrayKernelsOf(ctx);
  const bool was_sorted = kernels.FirstDescent(ctx, coo.row) < 0;
  const Csr csr{
      coo.num_rows, coo.num_cols,
      NewIds(ctx, "indptr", coo.num_rows + 1, Use::kLasting),
      NewArray(ctx, "indices", {IdTypeFor(coo.num_cols), count}, Use::kLasting),
      NewArray(ctx, "edge ids", {IdTypeFor(count), count}, Use::kLasting)};
  kernels.GroupByRow(ctx, coo, csr);
  return {csr.num_rows, csr.num_cols, Download(ctx, csr.indptr),
          Download(ctx, csr.indices),
          was_sorted ? Array() : Download(ctx, csr.edge_ids)};
}

}  // namespace

Graph GraphFromGpuEdges(StreamContext& ctx,
                        const std::vector<int64_t>& num_nodes,
                        std::vector<EdgeList> edges) {
  const Graph nodes = Graph::Adopt(num_nodes, {});
  try {
    std::vector<Relation> relations;
    relations.reserve(edges.size());
    for (const EdgeList& list : edges) {
      relations.push_back(
          {SortOnGpu(ctx, nodes, list), list.src_type, list.dst_type});
    }
    return GraphPart::AdoptChecked(num_nodes, std::move(relations));
  } catch (const std::logic_error&) {
    // The host finds the same fault, and has the words for it.
  } catch (const OutOfMemory&) {
    // The host sorts instead.
  }
  for (EdgeList& list : edges) {
    list.src = Download(ctx, list.src);
    list.dst = Download(ctx, list.dst);
  }
  return Graph::FromEdges(num_nodes, edges);
}

}  // namespace graph::detail
