#include <algorithm>
#include <cmath>

#include "array/arrays.h"
#include "graph/saint.h"
#include "loader/loader_state.h"

namespace graph {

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
  std::vector<double> node_counts(graph.num_nodes());
  std::vector<double> edge_counts(graph.num_edges());
  int64_t subgraphs = 0;
  for (int64_t seen = 0; static_cast<double>(seen) < coverage * num_nodes;) {
    const Subgraph subgraph =
        loader.Get(detail::kTrialEpoch, subgraphs++).subgraph;
    for (const int64_t v : detail::View(subgraph.nodes[0].ids))
      ++node_counts[v];
    for (const int64_t e : detail::View(subgraph.edges[0].ids))
      ++edge_counts[e];
    seen += subgraph.nodes[0].ids.rows();
  }

  std::vector<float> nodes(node_counts.size());
  for (size_t v = 0; v < nodes.size(); ++v) {
    node_counts[v] = std::max(node_counts[v], kUnseen);
    nodes[v] = static_cast<float>(static_cast<double>(subgraphs) /
                                  (node_counts[v] * num_nodes));
  }
  const Array destinations = graph.Edges().Row(1);
  std::vector<float> edges(edge_counts.size());
  for (int64_t e = 0; e < graph.num_edges(); ++e) {
    edges[e] =
        static_cast<float>(std::min(node_counts[detail::View(destinations)[e]] /
                                        std::max(edge_counts[e], kUnseen),
                                    kLargestEdgeNorm));
  }
  return {Array::Copy(nodes), Array::Copy(edges)};
}

}  // namespace graph
