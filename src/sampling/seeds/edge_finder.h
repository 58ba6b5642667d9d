#pragma once

#include <vector>

#include "graph/graph.h"
#include "sampling/seeds/kept.h"

namespace graph::detail {

/// Finds the ends of a few edges of one type by their ids. Thread-safe.
class EdgeFinder {
 public:
  EdgeFinder(Graph graph, int edge_type)
      : graph_(std::move(graph)), edge_type_(edge_type) {}

  /// A kInt64 matrix of two rows: the sources and the destinations of `ids`.
  ///
  /// Edge ids[i] is first sought among those into the nodes `near[k][i]`, which
  /// may be any numbers. If it is elsewhere, or those nodes have too many
  /// edges, an index of 4 or 8 bytes an edge is built, and kept.
  /// @throws std::invalid_argument, std::out_of_range
  Array Ends(const Array& ids, const std::vector<Array>& near) const;

 private:
  Graph graph_;
  int edge_type_;
  Kept<Array> positions_;  // By edge id.
};

}  // namespace graph::detail
