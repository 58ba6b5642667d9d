// Histories: their options, checked, and their batches.
#include "sampling/driver.h"
#include "sampling/method.h"
#include "sampling/timelines.h"

namespace graph::detail {
namespace {

class HistoryMethod final : public Method {
 public:
  explicit HistoryMethod(HistoryPlan history) : history_(std::move(history)) {}

  Sampled Sample(const BatchJob& job) const override {
    return {DriverOf(job.ctx).Histories(job, history_)};
  }

  bool HasLayers(const Plan&) const override { return false; }
  bool ReadsEdgeIds(const Plan&, int) const override { return false; }
  bool HasGaps() const override { return true; }

 private:
  HistoryPlan history_;
};

}  // namespace

Plan PlanHistories(const Graph& graph, const HistoryOptions& options) {
  GRAPH_CHECK_ARG(graph.num_node_types() == 1 && graph.num_edge_types() == 1,
                  "the graph has ", graph.num_node_types(), " node types and ",
                  graph.num_edge_types(),
                  " edge types, and histories need one of each; number all "
                  "nodes in one range, and keep the types in tables");
  GRAPH_CHECK_ARG(
      graph.num_nodes() <= UINT32_MAX && graph.num_edges() <= UINT32_MAX,
      "the graph has ", graph.num_nodes(), " nodes and ", graph.num_edges(),
      " edges; histories take at most 2^32 - 1 of each");
  for (const int64_t fanout : options.fanouts) {
    GRAPH_CHECK_ARG(fanout >= 1 && fanout <= kMostEvents, "fanouts holds ",
                    fanout, "; use 1 to ", kMostEvents);
  }
  GRAPH_CHECK_ARG(options.edge_times,
                  "edge_times is absent; give one for each edge");
  Plan plan = PlanNeighbors(
      graph, {.time = {.edge_times = {options.edge_times}, .strict = true}});
  plan.edges[0] = {};  // Only the timelines are read, or copied to a GPU.
  plan.method_arrays = BuildTimelines(graph, options);
  plan.method = std::make_shared<HistoryMethod>(
      HistoryPlan{options.fanouts, options.most_recent});
  return plan;
}

}  // namespace graph::detail
