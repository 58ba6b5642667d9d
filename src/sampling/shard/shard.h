#pragma once

#include <vector>

#include "array/arrays.h"
#include "graph/graph.h"

namespace graph::detail {

/// Where a node, or an edge, is kept: by which rank, and in which of its rows.
struct Place {
  int owner;
  int64_t row;
};

/// The in-edges of a rank's own nodes, of one type.
struct ShardEdges {
  Relation relation;  ///< Rows are own nodes, and hold global ids.
  int64_t total = 0;  ///< The number of such edges in the whole graph.
  /// Each edge's id, or where the ids of a row count up, each row's first.
  Array ids = {}, first_ids = {};
};

/// One rank's part of a graph. It is immutable, and shares its arrays.
class Shard {
 public:
  /// `places` has, for each node type, the packed Place of every node.
  /// @throws std::invalid_argument if the arrays do not fit together.
  Shard(int rank, int num_ranks, std::vector<Array> places,
        std::vector<ShardEdges> edges);

  int rank() const { return rank_; }
  int num_ranks() const { return num_ranks_; }
  /// A GraphPart.
  const Graph& graph() const { return graph_; }
  int64_t num_own(int node_type) const { return num_own_[node_type]; }
  /// In the whole graph.
  int64_t num_edges(int edge_type) const { return edges_[edge_type].total; }

  /// All that it shares: places, edges and their ids. Some may be absent.
  std::vector<Array> arrays() const;

  /// The owner is in the lowest bits, as many as the last rank needs.
  int64_t Pack(Place place) const { return place.row << bits_ | place.owner; }
  Place Unpack(int64_t packed) const {
    return {static_cast<int>(packed & ((1 << bits_) - 1)), packed >> bits_};
  }
  Ids places(int node_type) const { return Ids(places_[node_type]); }
  /// The row of a place, or of a node, that another rank takes to be ours.
  /// @throws std::invalid_argument if it is not.
  int64_t OwnRow(int64_t packed) const {
    const Place place = Unpack(packed);
    if (place.owner != rank_) RefuseOwner();
    return place.row;
  }
  int64_t RowOf(int node_type, int64_t node) const {
    return OwnRow(places(node_type)[node]);
  }

  /// Turns positions in our rows into the whole graph's edge ids.
  class EdgeIds {
   public:
    explicit EdgeIds(const ShardEdges& edges)
        : indptr_(View(edges.relation.in_edges.indptr)),
          ids_(edges.ids),
          first_ids_(edges.first_ids) {}

    int64_t operator()(int64_t row, int64_t position) const {
      return first_ids_.empty() ? ids_[position]
                                : first_ids_[row] + position - indptr_[row];
    }
    /// Whether the ids of a row are its positions plus one number.
    bool count_up() const { return !first_ids_.empty(); }
    /// For ForEachPrefetched.
    const void* address(int64_t row, int64_t position) const {
      if (!count_up()) return ids_.address(position);
      __builtin_prefetch(&indptr_[row]);
      return first_ids_.address(row);
    }

   private:
    Span<const int64_t> indptr_;
    Ids ids_, first_ids_;
  };
  EdgeIds edge_ids(int edge_type) const { return EdgeIds(edges_[edge_type]); }

 private:
  int64_t CountOwn(const Array& places) const;
  Graph MakeGraph();
  [[noreturn]] void RefuseOwner() const;

  int rank_, num_ranks_, bits_;
  std::vector<Array> places_;
  std::vector<ShardEdges> edges_;
  std::vector<int64_t> num_own_;
  Graph graph_;
};

}  // namespace graph::detail
