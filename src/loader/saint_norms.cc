#include <algorithm>
#include <cmath>

#include "array/arrays.h"
#include "graph/saint.h"
#include "loader/loader_state.h"
#include "runtime/polling.h"

namespace graph {
namespace {

std::vector<double> ZeroCounts(int64_t count) {
  std::vector<double> counts;
  counts.reserve(count);
  detail::ForEachStretch(count, detail::kLongStretch,
                         [&](int64_t, int64_t end) { counts.resize(end); });
  return counts;
}

void CountEach(const Array& array, std::vector<double>& counts) {
  const auto ids = detail::View(array);
  detail::ForEachPolled(0, ids.size(), [&](int64_t i) { ++counts[ids[i]]; });
}

}  // namespace

SaintNorms EstimateSaintNorms(const Graph& graph, SaintOptions options,
                              int64_t batch_size, double coverage,
                              uint64_t random_seed) {
  constexpr double kUnseen = 0.1;
  constexpr double kLargestEdgeNorm = 1e4;
  GRAPH_CHECK_ARG(coverage > 0 && coverage <= 1e6, "coverage is ", coverage,
                  "; use more than 0, and at most 1e6");
  options.steps = INT32_MAX;
  const Loader loader(
      Sampler::Neighbors(graph, {.subgraph = SubgraphKind::kInduced}),
      SeedSource::Saint(graph, options), {},
      {.batch_size = batch_size, .random_seed = random_seed});

  const auto num_nodes = static_cast<double>(graph.num_nodes());
  std::vector<double> node_counts = ZeroCounts(graph.num_nodes());
  std::vector<double> edge_counts = ZeroCounts(graph.num_edges());
  int64_t subgraphs = 0;
  for (int64_t seen = 0; static_cast<double>(seen) < coverage * num_nodes;) {
    const Subgraph subgraph =
        loader.Get(detail::kTrialEpoch, subgraphs++).subgraph;
    CountEach(subgraph.nodes[0].ids, node_counts);
    CountEach(subgraph.edges[0].ids, edge_counts);
    seen += subgraph.nodes[0].ids.rows();
  }

  std::vector<float> nodes(node_counts.size());
  for (size_t v = 0; v < nodes.size(); ++v) {
    detail::PollAt(static_cast<int64_t>(v));
    node_counts[v] = std::max(node_counts[v], kUnseen);
    nodes[v] = static_cast<float>(static_cast<double>(subgraphs) /
                                  (node_counts[v] * num_nodes));
  }
  const Array destinations = graph.Edges().Row(1);
  std::vector<float> edges(edge_counts.size());
  for (int64_t e = 0; e < graph.num_edges(); ++e) {
    detail::PollAt(e);
    edges[e] =
        static_cast<float>(std::min(node_counts[detail::View(destinations)[e]] /
                                        std::max(edge_counts[e], kUnseen),
                                    kLargestEdgeNorm));
  }
  return {Array::Copy(nodes), Array::Copy(edges)};
}

}  // namespace graph
