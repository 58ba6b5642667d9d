#pragma once

#include "sampling/rules/rows.h"

namespace graph::detail {

/// An excluded edge, as the rows that are sampled would list it.
struct RowEdge {
  static constexpr int64_t kFields = 3;

  int64_t node, neighbor;
  int64_t id;  ///< Negative for every edge between the two.

  bool operator<(const RowEdge& other) const {
    return node != other.node ? node < other.node : neighbor < other.neighbor;
  }

  /// Whether it is the edge stored at `position`, in the row of `node`.
  GRAPH_HOST_DEVICE bool IsAt(const Rows& rows, int64_t position) const {
    return rows.indices[position] == neighbor &&
           (id < 0 || rows.edge_ids.OrPosition(position) == id);
  }
};

}  // namespace graph::detail
