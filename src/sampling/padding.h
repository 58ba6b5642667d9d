#pragma once

#include <vector>

#include "sampling/plan.h"

namespace graph::detail {

/// The `per_hop` of each node type and of each edge type.
struct HopSizes {
  std::vector<std::vector<int64_t>> nodes, edges;
};

/// The sizes that a loader pads its batches to. Nearly all fit the first rung.
/// The second is at most a quarter larger in all, and every count shares in it,
/// so that few sets of shapes occur. A count that outgrows that too goes to a
/// power of two by itself, as it must not take the others with it.
class SizeLadder {
 public:
  /// The first rung fits `trials`, of which there is one at least, and what
  /// their spread makes likely.
  SizeLadder(const Graph& graph, const std::vector<Subgraph>& trials);

  /// The lowest rung that holds `subgraph`, with a node to spare in each hop
  /// for the padded edges to join.
  HopSizes Fit(const Subgraph& subgraph) const;

 private:
  HopSizes first_;
};

}  // namespace graph::detail
