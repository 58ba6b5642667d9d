#pragma once

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "runtime/span.h"

namespace graph::detail {

/// A graph that has the whole's counts, but the rows of only some destinations.
/// Seeds and samplers bind to it, and whatever needs its other edges throws.
struct GraphPart {
  /// As Graph::Adopt, but each relation keeps its own number of rows. The first
  /// use of an edge type also calls `check` with it, once its rows are sound.
  static Graph Adopt(std::vector<int64_t> num_nodes,
                     const std::vector<Relation>& relations,
                     const std::vector<int64_t>& num_edges,
                     std::function<void(int)> check);
  /// As Graph::Adopt, for a whole graph's rows that need no check.
  static Graph AdoptChecked(std::vector<int64_t> num_nodes,
                            std::vector<Relation> relations);
  /// Has Graph::out_edges check and return a store's, rather than build them.
  /// Call it before the graph is shared.
  static void AdoptOutEdges(const Graph& graph, int edge_type, Csr out_edges);
  static bool IsWhole(const Graph& graph);
  /// The rows that a graph or a part holds, checked. No kernel may read them by
  /// any other way.
  /// @throws std::invalid_argument, which names the store, if they are mapped
  /// from a damaged one.
  static const Csr& Rows(const Graph& graph, int edge_type);
};

/// Rows that other ranks hold, as far as they have been fetched. One that has
/// not been reads as empty and becomes wanted, so work that left any wanted is
/// done again once they have come.
class FetchedRows {
 public:
  using Name = std::pair<int, int64_t>;  ///< Edge type, destination.

  Span<const int64_t> Sources(int edge_type, int64_t dst) {
    const auto row = rows_.find({edge_type, dst});
    if (row != rows_.end()) return SpanOf(row->second);
    wanted_.emplace(edge_type, dst);
    return {};
  }
  std::set<Name> TakeWanted() { return std::exchange(wanted_, {}); }
  void Add(Name name, Span<const int64_t> sources) {
    rows_[name].assign(sources.begin(), sources.end());
  }

 private:
  std::map<Name, std::vector<int64_t>> rows_;
  std::set<Name> wanted_;
};

}  // namespace graph::detail
