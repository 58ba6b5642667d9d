// Random walks: their options, checked, and their batches.
#include <algorithm>
#include <cmath>

#include "sampling/driver.h"
#include "sampling/method.h"

namespace graph::detail {
namespace {

class WalkMethod final : public Method {
 public:
  explicit WalkMethod(WalkPlan walk) : walk_(std::move(walk)) {}

  Sampled Sample(const BatchJob& job) const override {
    const int64_t starts = job.request.num_roots;
    const int type = job.plan.graph.src_type(walk_.metapath[0]);
    GRAPH_CHECK_ARG(job.request.codes[type].rows() == starts,
                    "seeds has nodes of another type than the metapath starts "
                    "from; give only that type");
    CheckBatchSize(starts * (walk_.length + 1));
    // The plan has no hops, so the subgraph is the seeds.
    const Driver& driver = DriverOf(job.ctx);
    Sampled sampled = HopLoop(job, *driver.StartHops(job)).Finish();
    sampled.subgraph.walks = driver.Walk(job, walk_);
    return sampled;
  }

  bool HasLayers(const Plan&) const override { return false; }
  bool ReadsEdgeIds(const Plan&, int) const override { return false; }

 private:
  WalkPlan walk_;
};

WalkBias BiasOf(double p, double q) {
  constexpr double kLimit = 1e6;
  GRAPH_CHECK_ARG(
      p >= 1 / kLimit && p <= kLimit && q >= 1 / kLimit && q <= kLimit, "p is ",
      p, " and q is ", q, "; use values from 1e-6 to 1e6");
  const double least = std::min({p, q, 1.0});
  const auto fraction = [&](double divisor) {
    return divisor == least
               ? UINT64_MAX
               : static_cast<uint64_t>(std::ldexp(least / divisor, 63)) * 2 - 1;
  };
  return {fraction(p), fraction(1), fraction(q)};
}

}  // namespace

Plan PlanWalks(const Graph& graph, WalkOptions options,
               const StoredIndexes& stored) {
  const std::vector<int>& path = options.metapath;
  GRAPH_CHECK_ARG(options.length >= 0 && options.length < INT32_MAX,
                  "length is ", options.length, "; use 0 to 2^31 - 2");
  GRAPH_CHECK_ARG(!path.empty(), "metapath is empty; name an edge type");
  const WalkBias bias = BiasOf(options.p, options.q);
  OnePerType("weights", options.weights, graph.num_edge_types());
  Plan plan = PlanNeighbors(graph, {});
  // Only the types on the path are read, or copied to a GPU.
  for (Adjacency& adjacency : plan.edges) adjacency.csr = {};
  for (int64_t step = 0; step < std::ssize(path); ++step) {
    const int type = path[step];
    GRAPH_CHECK_ARG(step + 1 >= options.length ||
                        graph.dst_type(type) ==
                            graph.src_type(path[(step + 1) % path.size()]),
                    "step ", step,
                    " of metapath ends at another node type than the next "
                    "step starts from; make the steps meet");
    GRAPH_CHECK_ARG(bias.neutral() || type == path[0],
                    "p and q compare steps of one edge type; leave them at 1 "
                    "for this metapath");
    Adjacency& adjacency = plan.edges[type];
    if (adjacency.csr.indptr) continue;
    adjacency = AdjacencyOf(graph, type, Direction::kOut);
    AddWeights(graph, options.weights, type, adjacency, stored);
  }
  plan.method =
      std::make_shared<WalkMethod>(WalkPlan{options.length, path, bias});
  return plan;
}

}  // namespace graph::detail
