#include "sampling/sampled.h"

#include <utility>

namespace graph::detail {

void Sampled::Settle() {
  if (!settled()) std::exchange(read_counts, nullptr)(*this);
}

RowIndex Sampled::NodeRows(int type) const {
  return {subgraph.nodes[type].ids, settled() ? nullptr : num_nodes[type]};
}

RowIndex Sampled::EdgeRows(int type) const {
  return {subgraph.edges[type].ids, settled() ? nullptr : num_edges[type]};
}

EdgeColumns NewEdges(StreamContext& ctx, const Plan& plan, int64_t count,
                     Subgraph::Edges& edges, EdgeLayout layout) {
  CheckBatchSize(count);
  if (layout == EdgeLayout::kCoo) {
    edges.index = NewArray(ctx, "edge index", {DType::kInt64, 2, count});
  } else {
    edges.indices = NewIds(ctx, "indices", count);
  }
  edges.ids = NewIds(ctx, "edge ids", count);
  return ColumnsOf(plan, edges);
}

EdgeColumns ColumnsOf(const Plan& plan, const Subgraph::Edges& edges) {
  if (!edges.index) return {View(edges.indices), {}, View(edges.ids)};
  const int neighbors = plan.options.direction == Direction::kIn ? 0 : 1;
  return {View(edges.index.Row(neighbors)),
          View(edges.index.Row(1 - neighbors)), View(edges.ids)};
}

void NewNodes(StreamContext& ctx, const Plan& plan, int64_t count,
              Subgraph::Nodes& nodes) {
  nodes.ids = NewIds(ctx, "node ids", count);
  if (plan.options.disjoint) nodes.roots = NewIds(ctx, "roots", count);
}

}  // namespace graph::detail
