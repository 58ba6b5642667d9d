// Picking in parallel: a scan opens the rows and places their picks, and then a
// call for each pick computes it, reads its edge and bids for its neighbour. A
// hub's picks are thus spread over threads. Only a rule whose picks depend on
// each other takes a team for each row first.
#pragma once

#include "sampling/hop_view.h"
#include "sampling/parallel/relabel.h"
#include "sampling/sampled.h"

namespace graph::detail {

/// One hop over one edge type. Its frontier is the nodes from *begin up to
/// *end, of which there are at most rows.size().
struct FrontierRows {
  HopView view;
  Span<const int64_t> codes;
  const int64_t *begin, *end;
  Span<Row> rows;
  PrefixSums starts;  ///< Of each row's picks, then their number.

  GRAPH_HOST_DEVICE bool Has(int64_t i) const { return *begin + i < *end; }
  GRAPH_HOST_DEVICE int64_t Code(int64_t i) const { return codes[*begin + i]; }
  GRAPH_HOST_DEVICE int64_t NumPicks() const { return starts[rows.size()]; }
};

/// The value of a scan.
struct CountPicks : FrontierRows {
  GRAPH_KERNEL int64_t operator()(int64_t i) const {
    if (!Has(i)) return 0;
    const Row row = view.Open(Code(i));
    rows[i] = row;
    return row.count;
  }
};

struct CopyNumPicks : FrontierRows {
  Cell to;

  GRAPH_KERNEL void operator()(int64_t) const { *to = NumPicks(); }
};

template <typename Rule>
struct FillRows : FrontierRows {
  Rule rule;
  Span<uint32_t> offsets;

  GRAPH_KERNEL void operator()(int64_t i, typename Rule::Team team) const {
    if (!Has(i)) return;
    const Row row = rows[i];
    if (row.takes_all || row.count == 0) return;
    rule.Fill(team, view.rows(), row, view.KeyOf(Code(i)),
              offsets.subspan(starts[i], row.count));
  }
};

/// Stands for a rule once FillRows has run.
struct FilledRows {
  Span<const uint32_t> offsets;
};

/// Where a hop's picks go: after those of the hops before, from *begin on.
struct PickTarget {
  const int64_t* begin;
  Cell end;
  Span<int64_t> rows, ids;
  Span<int64_t> sources;  ///< The neighbours' global ids, unless it is empty.
  NodeTable table;
  const int64_t* known;
  Span<uint32_t> places;  ///< Empty if the picks are not to bid.
};

template <typename Rule>
struct MakePicks : FrontierRows {
  Rule rule;
  PickTarget out;
  /// Each row has so many calls. With zero there are just as many as picks, and
  /// each searches for its row.
  uint32_t calls_per_row;

  GRAPH_KERNEL void operator()(int64_t call) const {
    if (call == 0) *out.end = *out.begin + NumPicks();
    const int64_t i = calls_per_row > 0
                          ? static_cast<uint32_t>(call) / calls_per_row
                          : PartitionPoint(1, rows.size(), [&](int64_t row) {
                              return starts[row] <= call;
                            }) - 1;
    if (!Has(i)) return;
    const Row row = rows[i];
    const int64_t nth =
        call - (calls_per_row > 0 ? i * calls_per_row : starts[i]);
    if (nth >= row.count) return;

    const int64_t pick = starts[i] + nth;
    const int64_t code = Code(i);
    const Rows& all = view.rows();
    int64_t offset = 0;
    if (row.takes_all) {
      offset = all.OffsetOfRank(row, nth);
    } else if constexpr (PicksAlone<Rule>) {
      offset = rule.At(all, row, view.KeyOf(code), nth);
    } else {
      offset = rule.offsets[pick];
    }
    const int64_t at = all.Position(row, offset);
    const int64_t neighbor = all.indices[at];
    const int64_t edge = *out.begin + pick;
    out.rows[edge] = *begin + i;
    if (!out.sources.empty()) out.sources[edge] = neighbor;
    if (out.places.empty()) return;
    out.ids[edge] = all.edge_ids.OrPosition(at);
    out.places[pick] =
        out.table.Bid(view.TreeOf(code) + neighbor, *out.known + pick);
  }
};

}  // namespace graph::detail
