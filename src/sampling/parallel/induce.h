// The edges between a batch's nodes: a warp for each row counts them, and after
// a scan another writes them.
#pragma once

#include "sampling/hop_view.h"
#include "sampling/parallel/relabel.h"
#include "sampling/sampled.h"

namespace graph::detail {

struct InducedRows {
  HopView view;
  Span<const int64_t> codes;
  const int64_t* num_codes;
  NodeTable neighbors;
  Span<int64_t> starts;  ///< Of each row's edges, then their number.

  /// Has a member call `visit(nth, neighbor, position)` for each edge of a row,
  /// and returns their number.
  template <typename Visit>
  GRAPH_HOST_DEVICE int64_t ForEachIn(Warp team, int64_t local,
                                      Visit visit) const {
    if (local >= *num_codes) return 0;
    const Rows& rows = view.rows();
    const Row row = view.Open(codes[local]);
    const int64_t tree = view.TreeOf(codes[local]);
    const auto neighbor_at = [&](int64_t offset) {
      return neighbors.Find(tree + rows.indices[rows.Position(row, offset)]);
    };
    int64_t found = 0;
    for (int64_t first = row.begin; first < row.end; first += Warp::kSize) {
      const uint32_t votes = team.Vote([&](int member) {
        return rows.IsEligible(row, first + member) &&
               neighbor_at(first + member) >= 0;
      });
      team.Each([&](int member) {
        if ((votes >> member & 1) == 0) return;
        visit(found + CountVotes(votes & ((1U << member) - 1)),
              neighbor_at(first + member), rows.Position(row, first + member));
      });
      found += CountVotes(votes);
    }
    return found;
  }
};

struct CountInduced : InducedRows {
  GRAPH_KERNEL void operator()(int64_t local, Warp team) const {
    const int64_t count =
        ForEachIn(team, local, [](int64_t, int64_t, int64_t) {});
    team.Once([&] { starts[local] = count; });
  }
};

struct WriteInducedEdges : InducedRows {
  EdgeColumns out;

  GRAPH_KERNEL void operator()(int64_t local, Warp team) const {
    ForEachIn(team, local, [&](int64_t nth, int64_t neighbor, int64_t at) {
      const int64_t edge = starts[local] + nth;
      out.neighbors[edge] = neighbor;
      out.rows[edge] = local;
      out.ids[edge] = view.rows().edge_ids.OrPosition(at);
    });
  }
};

}  // namespace graph::detail
