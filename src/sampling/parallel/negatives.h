// Fills in the blanks of a batch of links: a warp draws each negative, and then
// the ends are numbered as a hop's picks are.
#pragma once

#include "sampling/parallel/relabel.h"
#include "sampling/rules/negative.h"

namespace graph::detail {

/// Pairs that no strict negative may be. Empty rows hold none.
struct TruePairs {
  TruePairs(const Csr& csr, bool by_source)
      : indptr(View(csr.indptr)), indices(csr.indices), by_source(by_source) {}

  Span<const int64_t> indptr;
  Ids indices;
  bool by_source;

  GRAPH_HOST_DEVICE bool Has(Warp team, int64_t src, int64_t dst) const {
    if (indptr.empty()) return false;
    const int64_t node = by_source ? src : dst, other = by_source ? dst : src;
    const int64_t end = indptr[node + 1];
    for (int64_t first = indptr[node]; first < end; first += Warp::kSize) {
      const uint32_t votes = team.Vote([&](int member) {
        return first + member < end && indices[first + member] == other;
      });
      if (votes != 0) return true;
    }
    return false;
  }
};

/// One end of each of a group's negatives. A blank is the code of node 0.
struct BlankEnds {
  NegativeEnd nodes;
  NodeCodec codec;
  Span<int64_t> codes;         ///< The seeds of the end's node type.
  Span<const int64_t> places;  ///< Of each negative's end, in `codes`.

  GRAPH_HOST_DEVICE int64_t& operator[](int64_t i) const {
    return codes[places[i]];
  }
};

struct DrawNegatives {
  BlankEnds src, dst;
  TruePairs links, edges;
  Key key;
  bool triplets;  ///< Then the sources are not blank.
  Span<const TimeRange> root_times;
  uint64_t* failed;

  GRAPH_KERNEL void operator()(int64_t i, Warp team) const {
    NegativeEnd sources = src.nodes, destinations = dst.nodes;
    if (triplets) sources.fixed = src.codec.Node(src[i]);
    if (!root_times.empty()) {
      sources.latest = destinations.latest =
          root_times[dst.codec.Root(dst[i])].latest;
    }
    const NodePair pair = DrawByRejection(
        key.With(i), sources, destinations, [&](int64_t u, int64_t v) {
          return links.Has(team, u, v) || edges.Has(team, u, v);
        });
    team.Once([&] {
      if (pair.dst < 0) return AtomicStore(failed, 1);
      if (!triplets) src[i] += pair.src;
      dst[i] += pair.dst;
    });
  }
};

/// Each end bids its position, and `*count` is set to their number.
struct BidForEnds {
  NodeTable table;
  Span<const int64_t> ends;
  Span<uint32_t> places;
  Cell count;

  GRAPH_KERNEL void operator()(int64_t i) const {
    if (i == 0) *count = ends.size();
    places[i] = table.Bid(ends[i], i);
  }
};

/// The ends of one node type, once they have local ids.
struct NumberedEnds {
  NodeTable table;
  Span<const int64_t> ends;
};

/// Turns a group's two rows of places among the ends into local ids.
struct WriteLabelIndex {
  NumberedEnds src, dst;
  Span<int64_t> labels;

  GRAPH_KERNEL void operator()(int64_t i) const {
    labels[i] = 2 * i < labels.size() ? src.table.Find(src.ends[labels[i]])
                                      : dst.table.Find(dst.ends[labels[i]]);
  }
};

}  // namespace graph::detail
