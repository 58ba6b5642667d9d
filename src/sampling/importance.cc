// Neighbours by importance: their options, checked, and their batches.
#include "sampling/importance.h"

#include "sampling/driver.h"
#include "sampling/method.h"

namespace graph::detail {
namespace {

class ImportanceMethod final : public Method {
 public:
  explicit ImportanceMethod(ImportancePlan importance)
      : importance_(std::move(importance)) {}

  Sampled Sample(const BatchJob& job) const override {
    return {DriverOf(job.ctx).Importance(job, importance_)};
  }

  bool HasLayers(const Plan&) const override { return false; }
  bool ReadsEdgeIds(const Plan&, int) const override { return false; }
  bool MakesOwnEdges() const override { return true; }

 private:
  ImportancePlan importance_;
};

// Returns the node type that the metapath starts from.
int CheckRoundTrip(const Graph& graph, const std::vector<int>& path) {
  GRAPH_CHECK_ARG(!path.empty(), "metapath is empty; name an edge type");
  for (size_t step = 0; step < path.size(); ++step) {
    GRAPH_CHECK_ARG(graph.dst_type(path[step]) ==
                        graph.src_type(path[(step + 1) % path.size()]),
                    "step ", step,
                    " of metapath ends at another node type than the next "
                    "step starts from; make the steps meet, and the last lead "
                    "back to the first");
  }
  return graph.src_type(path[0]);
}

}  // namespace

VisitRule CheckedVisitRule(int64_t walks, int64_t length, double restart) {
  constexpr int64_t kLongest = 1024;
  GRAPH_CHECK_ARG(length >= 1 && length <= kLongest, "length is ", length,
                  "; use 1 to ", kLongest);
  const int64_t most_walks = VisitRule::kMostVisits / length;
  GRAPH_CHECK_ARG(walks >= 1 && walks <= most_walks, "walks is ", walks,
                  "; use 1 to ", most_walks,
                  ", as walks times length may be 2^20 at most");
  GRAPH_CHECK_ARG(restart >= 0 && restart < 1, "restart is ", restart,
                  "; use a chance from 0 up to, but not, 1");
  return {walks, length, 1, VisitRule::Fraction(restart)};
}

Plan PlanImportance(const Graph& graph, ImportanceOptions options,
                    const StoredIndexes& stored) {
  for (const int64_t fanout : options.fanouts) {
    GRAPH_CHECK_ARG(fanout >= kAllNeighbors, "fanouts holds ", fanout,
                    "; use -1 for every node that is visited, or a count");
  }
  OnePerType("weights", options.weights, graph.num_edge_types());
  VisitRule rule =
      CheckedVisitRule(options.walks, options.length, options.restart);
  ImportancePlan importance{options.fanouts, {}};
  importance.paths.resize(graph.num_node_types());
  Plan plan = PlanNeighbors(graph, {});
  plan.options.blocks = options.blocks;
  plan.options.direction = Direction::kOut;  // Excluded edges go by this.
  for (Adjacency& adjacency : plan.edges) adjacency.csr = {};
  for (const std::vector<int>& path : options.metapaths) {
    ImportancePlan::Path& own = importance.paths[CheckRoundTrip(graph, path)];
    GRAPH_CHECK_ARG(own.edge_types.empty(),
                    "two metapaths start from one node type; keep one of them");
    rule.lead = std::ssize(path);
    own = {path, rule};
    for (const int type : path) {
      if (plan.edges[type].csr.indptr) continue;
      plan.edges[type] = AdjacencyOf(graph, type, Direction::kOut);
      AddWeights(graph, options.weights, type, plan.edges[type], stored);
    }
  }
  plan.method = std::make_shared<ImportanceMethod>(std::move(importance));
  return plan;
}

}  // namespace graph::detail
