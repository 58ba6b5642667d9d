// Neighbour sampling: its options, checked, and its run through the hop loop.
#include <algorithm>
#include <cmath>
#include <utility>

#include "sampling/driver.h"
#include "sampling/graph_part.h"
#include "sampling/method.h"
#include "sampling/mirrors.h"
#include "sampling/rules/registry.h"

namespace graph::detail {
namespace {

class NeighborMethod final : public Method {
 public:
  Sampled Sample(const BatchJob& given) const override {
    BatchJob job = given;
    job.output.may_be_unsettled &= HasLayers(job.plan);
    const Driver& driver = DriverOf(job.ctx);
    Sampled sampled = HopLoop(job, *driver.StartHops(job)).Finish();
    if (IsChecked()) CheckSubgraph(job.ctx, job.plan, sampled.subgraph);
    if (job.plan.options.subgraph == SubgraphKind::kBidirectional) {
      driver.AddReverses(job.ctx, job.plan, sampled.subgraph);
    }
    return sampled;
  }

  bool HasLayers(const Plan& plan) const override {
    return plan.options.subgraph == SubgraphKind::kDirectional;
  }

  bool ReadsEdgeIds(const Plan& plan, int edge_type) const override {
    const Adjacency& adjacency = plan.edges[edge_type];
    return (adjacency.times && !adjacency.times_on_nodes) ||
           plan.options.subgraph == SubgraphKind::kBidirectional;
  }
};

int FindRule(std::string_view name, const NeighborOptions& options,
             bool weighted) {
  GRAPH_CHECK_ARG(name.empty() || !options.labor, "the rule is '", name,
                  "', and LABOR is another; turn labor off");
  if (name.empty()) {
    name = options.labor     ? LaborRule::kName
           : !weighted       ? UniformRule::kName
           : options.replace ? WeightedDrawRule::kName
                             : WeightedRule::kName;
  }
  const auto* found = std::ranges::find(kRuleFacts, name, &RuleFacts::name);
  GRAPH_CHECK_ARG(found != kRuleFacts.end(), "no rule is called '", name,
                  "'; list it in PickRules");
  GRAPH_CHECK_ARG(!weighted || found->takes_weights, "the rule '", name,
                  "' takes no weights; give a bool mask, or none");
  return static_cast<int>(found - kRuleFacts.begin());
}

void SpreadFanouts(NeighborOptions& options, int num_types) {
  for (std::vector<int64_t>& hop : options.fanouts) {
    for (const int64_t fanout : hop) {
      GRAPH_CHECK_ARG(fanout >= kAllNeighbors && fanout <= INT32_MAX,
                      "fanouts holds ", fanout,
                      "; use -1 for every neighbour, or 0 to 2^31 - 1");
    }
    if (hop.size() == 1) hop.assign(num_types, int64_t{hop[0]});
    GRAPH_CHECK_ARG(std::ssize(hop) == num_types, "a hop of fanouts has ",
                    hop.size(), " entries; give 1, or one for each of the ",
                    num_types, " edge types");
  }
}

void PairReverses(const Graph& graph, std::vector<int>& reverses) {
  const int count = graph.num_edge_types();
  if (reverses.empty()) {
    for (int type = 0; type < count; ++type) {
      reverses.push_back(graph.src_type(type) == graph.dst_type(type) ? type
                                                                      : -1);
    }
  }
  GRAPH_CHECK_ARG(std::ssize(reverses) == count, "reverse_types has ",
                  reverses.size(), " entries; give one for each edge type");
  for (int type = 0; type < count; ++type) {
    const int other = reverses[type];
    GRAPH_CHECK_ARG(
        other == -1 || (graph.src_type(other) == graph.dst_type(type) &&
                        graph.dst_type(other) == graph.src_type(type) &&
                        graph.num_edges(other) == graph.num_edges(type)),
        "edge type ", other, " cannot be the reverse of type ", type,
        "; it needs the opposite ends and as many edges");
  }
}

// A GPU's copies are found by the buffer that they came from, and one made for
// an earlier plan lacks the times written since. So each plan has its own view.
class TimesOfPlan final : public Buffer {
 public:
  explicit TimesOfPlan(const Array& times)
      : Buffer(times.data(), times.shape().bytes(), times.buffer()->memory()),
        owner_(times.buffer()) {}

 private:
  std::shared_ptr<Buffer> owner_;
};

void CheckTimeOptions(Plan& plan) {
  TimeOptions& time = plan.options.time;
  OnePerType("node_times", time.node_times, plan.graph.num_node_types());
  OnePerType("edge_times", time.edge_times, plan.graph.num_edge_types());
  const auto check = [&](Array& times, int64_t count) {
    if (!times) return;
    if (!plan.temporal) plan.float_times = IsFloat(times.dtype());
    plan.temporal = true;
    CheckTimes("time", times, count, plan.float_times);
    times = Array(std::make_shared<TimesOfPlan>(times), times.shape());
  };
  for (int type = 0; type < plan.graph.num_node_types(); ++type) {
    check(time.node_times[type], plan.graph.num_nodes(type));
  }
  for (int type = 0; type < plan.graph.num_edge_types(); ++type) {
    check(time.edge_times[type],
          GraphPart::Rows(plan.graph, type).indices.rows());
  }
  const auto* whole = std::get_if<int64_t>(&time.window);
  const auto* real = std::get_if<double>(&time.window);
  GRAPH_CHECK_ARG(
      plan.temporal || !(time.strict || time.most_recent || whole || real),
      "a window, strict time or most-recent picks need times; give some");
  GRAPH_CHECK_ARG(!real || plan.float_times, "window is ", real ? *real : 0,
                  ", but the times are integers; give an integer");
  const double window = real ? *real : static_cast<double>(whole ? *whole : 0);
  GRAPH_CHECK_ARG(window >= 0 && std::isfinite(window), "window is ", window,
                  "; it must be finite and not negative");
  if (whole && plan.float_times) time.window = window;
}

}  // namespace

Plan PlanNeighbors(const Graph& graph, NeighborOptions options,
                   std::string_view rule, const StoredIndexes& stored) {
  const int num_types = graph.num_edge_types();
  GRAPH_CHECK_ARG(
      !options.blocks || (options.direction == Direction::kIn &&
                          options.subgraph == SubgraphKind::kDirectional),
      "blocks carry messages hop by hop towards the seeds, so they need "
      "direction 'in' and subgraph 'directional'; turn blocks off");
  SpreadFanouts(options, num_types);
  if (options.subgraph == SubgraphKind::kBidirectional) {
    PairReverses(graph, options.reverse_types);
  }
  std::vector<Array> weights = std::exchange(options.weights, {});
  OnePerType("weights", weights, num_types);

  Plan plan{graph, std::move(options)};
  plan.method = std::make_shared<NeighborMethod>();
  CheckTimeOptions(plan);
  plan.options.disjoint |= plan.temporal;
  const TimeOptions& time = plan.options.time;
  for (int type = 0; type < num_types; ++type) {
    Adjacency adjacency = AdjacencyOf(graph, type, plan.options.direction);
    const Array& node_times = time.node_times[adjacency.neighbor_type];
    GRAPH_CHECK_ARG(!time.edge_times[type] || !node_times, "edge type ", type,
                    " has times on both its edges and its nodes; keep one, "
                    "for example the later of the two on each edge");
    if (time.edge_times[type])
      IndexTimes(adjacency, time.edge_times[type], false);
    if (node_times) IndexTimes(adjacency, node_times, true);
    AddWeights(graph, weights, type, adjacency, stored);
    if (plan.options.subgraph == SubgraphKind::kBidirectional) {
      const int reverse = plan.options.reverse_types[type];
      if (reverse >= 0 && reverse != type) {
        adjacency.mirror_ids = MirrorIds(graph, type, reverse);
      }
    }
    adjacency.rule = FindRule(rule, plan.options, adjacency.weighted());
    plan.edges.push_back(std::move(adjacency));
  }
  return plan;
}

}  // namespace graph::detail
