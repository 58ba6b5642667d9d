// Picking in parallel: a call for each row counts, a scan places the rows, and
// a call for each pick reads its edge. A hub's picks are thus spread over
// threads. Only rules whose picks depend on each other take a call for each
// row.
#pragma once

#include "sampling/parallel/relabel.h"

namespace graph::detail {

/// The nodes from *begin up to *end, of which there are at most `bound`.
struct ParallelFrontier {
  Cell begin = nullptr, end = nullptr;
  int64_t bound = 0;
};

/// One hop over one edge type.
template <typename Executor>
struct ParallelPicks {
  HopView view;
  ParallelFrontier frontier;
  Scratch<Row> rows = {};
  Scratch<int64_t> starts = {};  ///< Of each row's picks, then their number.

  /// The number of picks, in device memory.
  Span<const int64_t> total() const {
    return starts.span().subspan(frontier.bound, 1);
  }

  void Count(StreamContext& ctx, Span<const int64_t> codes) {
    rows = Scratch<Row>(ctx, "rows", frontier.bound);
    starts = Scratch<int64_t>(ctx, "row starts", frontier.bound + 1);
    const auto opened = rows.span();
    const auto counts = starts.span();
    const HopView hop = view;
    const ParallelFrontier nodes = frontier;
    Executor::ForEach(ctx, "count picks", counts.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        counts[i] = 0;
                        if (*nodes.begin + i >= *nodes.end) return;
                        opened[i] = hop.Open(codes[*nodes.begin + i]);
                        counts[i] = opened[i].count;
                      });
    Executor::ExclusiveSum(ctx, counts);
  }

  /// Fills `out.rows` and `out.ids`, and `slots` with the entries of `table`
  /// that the picks have bid for. Copies the number of picks to `count`.
  template <typename Rule>
  void Pick(StreamContext& ctx, Rule rule, Span<const int64_t> codes,
            NodeTable table, const int64_t* known, EdgeColumns out,
            Span<int64_t> slots, Cell count) const {
    const Span<const Row> opened = rows.span();
    const Span<const int64_t> first_picks = starts.span();
    const HopView hop = view;
    const ParallelFrontier nodes = frontier;
    const Scratch<uint32_t> offset_memory(ctx, "offsets", slots.size());
    const auto offsets = offset_memory.span();
    Executor::ForEach(
        ctx, "pick by row", nodes.bound, [=] GRAPH_KERNEL(int64_t i) {
          if (i == 0) *count = first_picks[nodes.bound];
          if (first_picks[i + 1] == first_picks[i]) return;
          const Row row = opened[i];
          if (row.takes_all || rule.IsDirect(row)) return;
          rule.Fill(hop.rows(), row, hop.KeyOf(codes[*nodes.begin + i]),
                    offsets.subspan(first_picks[i], row.count));
        });
    Executor::ForEach(
        ctx, "read picks", slots.size(), [=] GRAPH_KERNEL(int64_t pick) {
          if (pick >= *count) return;
          const int64_t i = CountBelow(first_picks, pick + 1) - 1;
          const int64_t nth = pick - first_picks[i];
          const int64_t code = codes[*nodes.begin + i];
          const Row row = opened[i];
          const Rows& all = hop.rows();
          const int64_t offset = row.takes_all ? all.OffsetOfRank(row, nth)
                                 : rule.IsDirect(row)
                                     ? rule.At(all, row, hop.KeyOf(code), nth)
                                     : offsets[pick];
          const int64_t at = all.Position(row, offset);
          out.rows[pick] = *nodes.begin + i;
          out.ids[pick] = all.edge_ids.OrPosition(at);
          slots[pick] =
              table.Bid(hop.TreeOf(code) + all.indices[at], *known + pick);
        });
  }
};

/// The edges from the nodes of `codes` to those of `table`: a call for each row
/// counts them, and after a scan another writes them.
template <typename Executor>
struct InducedEdges {
  HopView view;
  Span<const int64_t> codes;
  const int64_t* num_codes;
  NodeTable table;

  template <typename Visit>
  GRAPH_HOST_DEVICE void ForEachIn(int64_t local, Visit visit) const {
    if (local >= *num_codes) return;
    const Rows& rows = view.rows();
    const Row row = view.Open(codes[local]);
    const int64_t tree = view.TreeOf(codes[local]);
    rows.ForEachEligible(row, [&](int64_t offset) {
      const int64_t at = rows.Position(row, offset);
      const int64_t neighbor = table.Find(tree + rows.indices[at]);
      if (neighbor >= 0) visit(neighbor, at);
    });
  }

  /// Returns the start of each row's edges, and copies their number to `count`.
  Scratch<int64_t> Count(StreamContext& ctx, Cell count) const {
    Scratch<int64_t> memory(ctx, "row starts", codes.size() + 1);
    const auto starts = memory.span();
    const InducedEdges self = *this;
    Executor::ForEach(
        ctx, "count induced", starts.size(), [=] GRAPH_KERNEL(int64_t local) {
          int64_t found = 0;
          self.ForEachIn(local, [&](int64_t, int64_t) { ++found; });
          starts[local] = found;
        });
    Executor::ExclusiveSum(ctx, starts);
    CopyItems(ctx, starts.subspan(codes.size(), 1), {count, 1});
    return memory;
  }

  void Write(StreamContext& ctx, Span<const int64_t> starts,
             EdgeColumns out) const {
    const InducedEdges self = *this;
    Executor::ForEach(
        ctx, "write induced", codes.size(), [=] GRAPH_KERNEL(int64_t local) {
          int64_t next = starts[local];
          self.ForEachIn(local, [&](int64_t neighbor, int64_t at) {
            out.neighbors[next] = neighbor;
            out.rows[next] = local;
            out.ids[next++] = self.view.rows().edge_ids.OrPosition(at);
          });
        });
  }
};

}  // namespace graph::detail
