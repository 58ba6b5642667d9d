// Finds the slots of excluded edges: a warp for each row counts them, and after
// a scan another writes them. Rows and their offsets come in order, and each is
// read once, so the slots are sorted and distinct as they are written.
#pragma once

#include "runtime/team.h"
#include "sampling/rules/excluded.h"

namespace graph::detail {

struct ExcludedRows {
  Rows rows;
  /// Sorted. The first of each node stands for the node's row.
  Span<const RowEdge> edges;
  Span<int64_t> starts;  ///< Of each one's slots, then their number.

  /// Has a member call `visit(nth, slot)` for each slot that goes with
  /// edges[i], and returns their number.
  template <typename Visit>
  GRAPH_HOST_DEVICE int64_t ForEachIn(Warp team, int64_t i, Visit visit) const {
    if (i == edges.size() || (i > 0 && edges[i - 1].node == edges[i].node)) {
      return 0;
    }
    const int64_t node = edges[i].node;
    const int64_t end = PartitionPoint(
        i, edges.size(), [&](int64_t j) { return edges[j].node == node; });
    const Row row = rows.Whole(node);
    int64_t found = 0;
    for (int64_t first = 0; first < row.degree; first += Warp::kSize) {
      const uint32_t votes = team.Vote([&](int member) {
        return rows.IsEligible(row, first + member) &&
               IsAnyAt(i, end, rows.Position(row, first + member));
      });
      team.Each([&](int member) {
        if ((votes >> member & 1) == 0) return;
        visit(found + CountVotes(votes & ((1U << member) - 1)),
              row.first + first + member);
      });
      found += CountVotes(votes);
    }
    return found;
  }

  GRAPH_HOST_DEVICE bool IsAnyAt(int64_t begin, int64_t end,
                                 int64_t position) const {
    const int64_t neighbor = rows.indices[position];
    int64_t j = PartitionPoint(
        begin, end, [&](int64_t k) { return edges[k].neighbor < neighbor; });
    for (; j < end && edges[j].neighbor == neighbor; ++j) {
      if (edges[j].IsAt(rows, position)) return true;
    }
    return false;
  }
};

struct CountExcluded : ExcludedRows {
  GRAPH_KERNEL void operator()(int64_t i, Warp team) const {
    const int64_t count = ForEachIn(team, i, [](int64_t, int64_t) {});
    team.Once([&] { starts[i] = count; });
  }
};

struct WriteExcluded : ExcludedRows {
  Span<int64_t> slots;

  GRAPH_KERNEL void operator()(int64_t i, Warp team) const {
    if (starts[i] == starts[i + 1]) return;
    ForEachIn(team, i, [&](int64_t nth, int64_t slot) {
      slots[starts[i] + nth] = slot;
    });
  }
};

}  // namespace graph::detail
