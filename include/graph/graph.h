#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/array.h"
#include "graph/sparse.h"

namespace graph {
namespace detail {
struct GraphPart;
}

/// The edges of one type: edge i carries a message from src[i] to dst[i].
struct EdgeList {
  Array src = {};
  Array dst = {};
  int src_type = 0;
  int dst_type = 0;
  std::string name = {};  ///< Only for error messages.
};

/// The edges of one type as they are stored: row v of `in_edges` lists the
/// sources of the edges into v.
struct Relation {
  Csr in_edges = {};
  int src_type = 0;
  int dst_type = 0;
};

/// An immutable directed multigraph in host memory. Node and edge types are
/// numbered from 0, and a plain graph has one of each. Copies share the data,
/// and every call is thread-safe.
///
/// A node type has at most 2^40 nodes, and a node fewer than 2^32 neighbours.
class Graph {
 public:
  /// These copy their CPU vectors of kInt32 or kInt64 while checking them.
  /// @throws std::invalid_argument, std::out_of_range
  static Graph FromEdges(const Array& src, const Array& dst, int64_t num_nodes);
  static Graph FromEdges(std::vector<int64_t> num_nodes,
                         const std::vector<EdgeList>& edges);
  static Graph FromCsc(const Array& indptr, const Array& indices);

  /// Shares `relations`, which must never change, and reads none of them. Each
  /// is checked when it is first used.
  static Graph Adopt(std::vector<int64_t> num_nodes,
                     std::vector<Relation> relations);

  int num_node_types() const;
  int num_edge_types() const;
  int64_t num_nodes(int node_type = 0) const;
  int64_t num_edges(int edge_type = 0) const;
  int src_type(int edge_type) const;
  int dst_type(int edge_type) const;

  /// Rows are destinations, and keep the order in which the edges were given.
  const Csr& in_edges(int edge_type = 0) const;
  /// Rows are sources, sorted by destination. Built on first use, and kept.
  const Csr& out_edges(int edge_type = 0) const;
  /// A new kInt64 matrix of two rows: sources and destinations, by edge id.
  Array Edges(int edge_type = 0) const;

 private:
  friend struct detail::GraphPart;
  struct Data;
  explicit Graph(std::shared_ptr<Data> data) : data_(std::move(data)) {}

  std::shared_ptr<Data> data_;
};

}  // namespace graph
