#include "sampling/cpu/steps.h"

#include "array/kernels.h"
#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/cpu/node_set.h"
#include "sampling/cpu/row_picker.h"

namespace graph::detail {

PickedEdges PickOnce(StreamContext& ctx, Plan plan, const PickStep& step) {
  constexpr double kBytesPerPick = 3 * sizeof(int64_t);
  GRAPH_ASSERT(!plan.options.disjoint);
  plan.graph.num_edges(step.edge_type);  // Checks the type.
  GRAPH_CHECK_ARG(step.fanout >= kAllNeighbors && step.fanout <= INT32_MAX,
                  "fanout is ", step.fanout, "; use -1 to 2^31 - 1");
  plan.options.fanouts = {std::vector<int64_t>(plan.edges.size(), step.fanout)};
  const Adjacency& adjacency = plan.edges[step.edge_type];
  CheckBatchSize(step.nodes.rows());
  const Array nodes = CopyChecked(
      "nodes", step.nodes, plan.graph.num_nodes(adjacency.row_type), "nodes");

  const Request request = MakeRequest(plan, {}, {step.key});
  RowPicker picker(ctx, HopView(plan, request, 0, step.edge_type),
                   adjacency.csr, View(nodes));
  const int64_t count = picker.size();
  RequireHostMemory(static_cast<double>(count) * kBytesPerPick, "the picks");
  PickedEdges picked{NewIds(ctx, "neighbors", count),
                     NewIds(ctx, "rows", count),
                     NewIds(ctx, "edge ids", count)};
  const EdgeColumns columns{View(picked.neighbors), View(picked.rows),
                            View(picked.edge_ids)};
  for (int64_t done = 0; done < count; Poll()) {
    done += picker.Next(View(nodes), 0, columns.subspan(done, count - done));
  }
  ctx.EndStage("pick");
  return picked;
}

Relabelled RelabelOnce(StreamContext& ctx, const Array& known,
                       const Array& ids) {
  const Array first = CopyChecked("n_id", known, INT64_MAX, "possible ids");
  const Array local = CopyChecked("ids", ids, INT64_MAX, "possible ids");
  auto& set = ctx.state<std::unique_ptr<NodeSet>>();
  NodeSet::Reset(ctx, set, INT64_MAX);
  set->AddSeeds(ctx, View(first));
  ForEachStretch(local.rows(), kLongStretch, [&](int64_t begin, int64_t end) {
    set->Relabel(ctx, View(local).subspan(begin, end - begin));
  });
  const Array nodes = NewIds(ctx, "node ids", set->size());
  CopyItems(ctx, set->codes(), View(nodes));
  ctx.EndStage("relabel");
  return {nodes, local};
}

}  // namespace graph::detail
