#include "sampling/cpu/steps.h"

#include <algorithm>
#include <array>
#include <bit>

#include "array/kernels.h"
#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/cpu/dense_set.h"
#include "sampling/cpu/row_picker.h"

namespace graph::detail {
namespace {

int64_t LargestOf(Span<const int64_t> ids) {
  int64_t largest = 0;
  ForEachPolled(0, ids.size(),
                [&](int64_t i) { largest = std::max(largest, ids[i]); });
  return largest;
}

// Calls may take turns between small ids and large ones, so the context keeps a
// set for each. The limit is rounded up, so that a dense table seldom grows.
NodeSet& EmptySet(StreamContext& ctx, int64_t largest) {
  const bool dense = largest < DenseSet::kMostCodes;
  auto& set = ctx.state<std::array<std::unique_ptr<NodeSet>, 2>>()[dense];
  const uint64_t limit = std::bit_ceil(static_cast<uint64_t>(largest) + 1);
  NodeSet::Reset(ctx, set,
                 static_cast<int64_t>(std::min<uint64_t>(limit, INT64_MAX)));
  return *set;
}

}  // namespace

PickedEdges PickOnce(StreamContext& ctx, Plan plan, const PickStep& step) {
  constexpr double kBytesPerPick = 3 * sizeof(int64_t);
  GRAPH_ASSERT(!plan.options.disjoint, "a single pick has no trees");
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
  NodeSet& set =
      EmptySet(ctx, std::max(LargestOf(View(first)), LargestOf(View(local))));
  set.AddSeeds(ctx, View(first));
  ForEachStretch(local.rows(), kLongStretch, [&](int64_t begin, int64_t end) {
    set.Relabel(ctx, View(local).subspan(begin, end - begin));
  });
  const Array nodes = NewIds(ctx, "node ids", set.size());
  CopyItems(ctx, set.codes(), View(nodes));
  ctx.EndStage("relabel");
  return {nodes, local};
}

}  // namespace graph::detail
