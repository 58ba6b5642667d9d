#include "sampling/driver.h"

namespace graph::detail {

HopView::HopView(const Plan& plan, const Request& request, int hop, int type)
    : rows_(plan.edges[type].rows()),
      row_codec_(plan, plan.edges[type].row_type),
      neighbor_codec_(plan, plan.edges[type].neighbor_type),
      shared_key_(plan.options.labor),
      weighted_(plan.edges[type].weighted()) {
  rows_.root_times = View<TimeRange>(request.root_times);
  rows_.excluded = View(request.excluded[type]);
  if (hop >= 0) {
    quota_ = {plan.options.fanouts[hop][type], plan.options.replace,
              plan.options.time.most_recent};
  }
  // Under LABOR, a neighbour has one number for all the edge types that reach
  // it.
  key_ = shared_key_
             ? Key(request.key, Purpose::kLabor)
                   .With(hop)
                   .With(plan.edges[type].neighbor_type)
             : Key(request.key, Purpose::kNeighbors).With(hop).With(type);
}

EdgeColumns NewEdges(StreamContext& ctx, const Plan& plan, int64_t count,
                     Subgraph::Edges& edges) {
  edges.index = NewArray(ctx, "edge index", {DType::kInt64, 2, count});
  edges.ids = NewIds(ctx, "edge ids", count);
  const int neighbors = plan.options.direction == Direction::kIn ? 0 : 1;
  return {View(edges.index.Row(neighbors)),
          View(edges.index.Row(1 - neighbors)), View(edges.ids)};
}

void NewNodes(StreamContext& ctx, const Plan& plan, int64_t count,
              Subgraph::Nodes& nodes) {
  nodes.ids = NewIds(ctx, "node ids", count);
  if (plan.options.disjoint) nodes.roots = NewIds(ctx, "roots", count);
}

void CheckBatchSize(int64_t count) {
  if (count <= kMostPerBatch) return;
  Fail<OutOfMemory>("the batch would hold ", count,
                    " nodes or edges of one type, and the limit is 2^31 - 1; "
                    "lower batch_size or the fan-outs");
}

}  // namespace graph::detail
