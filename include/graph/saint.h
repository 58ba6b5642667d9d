#pragma once

#include "graph/loader.h"

namespace graph {

/// GraphSAINT's corrections for how often each node and edge is sampled, as
/// CPU vectors of kFloat32.
struct SaintNorms {
  /// For the loss: subgraphs / (the node's count * the number of nodes).
  Array nodes;
  /// For messages, by edge id: its destination's count / its own, at most 1e4.
  Array edges;
};

/// Counts the nodes and edges of `batch_size`-draw induced subgraphs until they
/// have held `coverage` times the graph's nodes. What never appears counts 0.1.
SaintNorms EstimateSaintNorms(const Graph& graph, SaintOptions options,
                              int64_t batch_size, double coverage,
                              uint64_t random_seed);

}  // namespace graph
