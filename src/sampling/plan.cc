#include "sampling/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sampling/graph_part.h"

namespace graph::detail {
namespace {

// Stretches an option that may be left empty to an entry for each type.
void OnePerType(const char* name, std::vector<Array>& arrays, int count) {
  GRAPH_CHECK_ARG(arrays.empty() || std::ssize(arrays) == count, name, " has ",
                  arrays.size(), " entries; give one for each of the ", count,
                  " types");
  arrays.resize(count);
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

void CheckTimeOptions(Plan& plan) {
  TimeOptions& time = plan.options.time;
  OnePerType("node_times", time.node_times, plan.graph.num_node_types());
  OnePerType("edge_times", time.edge_times, plan.graph.num_edge_types());
  const auto check = [&](const Array& times, int64_t count) {
    if (!times) return;
    if (!plan.temporal) plan.float_times = IsFloat(times.dtype());
    plan.temporal = true;
    CheckTimes("time", times, count, plan.float_times);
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

Adjacency AdjacencyOf(const Graph& graph, int type, Direction direction) {
  Adjacency adjacency =
      direction == Direction::kIn
          ? Adjacency{graph.dst_type(type), graph.src_type(type),
                      GraphPart::Rows(graph, type)}
          : Adjacency{graph.src_type(type), graph.dst_type(type),
                      graph.out_edges(type)};
  if (graph.num_edges(type) < UINT32_MAX) return adjacency;
  const auto indptr = View(adjacency.csr.indptr);
  for (int64_t node = 0; node + 1 < indptr.size(); ++node) {
    GRAPH_CHECK_ARG(indptr[node + 1] - indptr[node] < UINT32_MAX, "node ", node,
                    " has ", indptr[node + 1] - indptr[node],
                    " neighbours; the limit is 2^32 - 2");
  }
  return adjacency;
}

std::string OfType(const Graph& graph, int type) {
  return graph.num_edge_types() > 1 ? Join(" of edge type ", type) : "";
}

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

void Plan::ForEachArray(const std::function<void(Array&)>& visit) {
  for (Adjacency& a : edges) {
    for (Array* array : {&a.csr.indptr, &a.csr.indices, &a.csr.edge_ids,
                         &a.sums, &a.by_time, &a.times}) {
      if (*array) visit(*array);
    }
  }
}

Plan PlanNeighbors(const Graph& graph, NeighborOptions options) {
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
    if (weights[type])
      IndexWeights(adjacency, weights[type], OfType(graph, type));
    plan.edges.push_back(std::move(adjacency));
  }
  return plan;
}

Plan PlanWalks(const Graph& graph, WalkOptions options) {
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
    if (options.weights[type])
      IndexWeights(adjacency, options.weights[type], OfType(graph, type));
  }
  plan.walk = WalkPlan{options.length, path, bias};
  return plan;
}

}  // namespace graph::detail
