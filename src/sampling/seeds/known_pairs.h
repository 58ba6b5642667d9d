// The pairs that are true: the graph's edges of one type, and a group's links.
// In a stream a pair is true only at the times of its edges and links, so that
// the future decides nothing.
#pragma once

#include "graph/seeds.h"
#include "sampling/plan.h"
#include "sampling/seeds/sorted_pairs.h"

namespace graph::detail {

/// Whether a group's edges and links count in both directions.
inline bool CountsBothWays(const Graph& graph, const LinkGroup& group,
                           const LinkOptions& options) {
  return options.undirected &&
         graph.src_type(group.edge_type) == graph.dst_type(group.edge_type);
}

/// The links that KnownPairs must be told of. `group` has been checked.
SortedPairs KnownLinks(const Graph& graph, const LinkGroup& group,
                       const LinkOptions& options);

/// A view, for one batch. Times are ordered, and ignored outside a stream.
class KnownPairs {
 public:
  /// `edge_times` are by edge id. Edges without any are true at all times.
  KnownPairs(const Graph& graph, const LinkGroup& group,
             const LinkOptions& options, const SortedPairs& links,
             const Array& edge_times);

  bool Has(int64_t src, int64_t dst, int64_t time) const {
    return HasEdge(src, dst, time) || (both_ways_ && HasEdge(dst, src, time)) ||
           links_.Has(stream_ ? time : 0, src, dst);
  }

  /// How many of the graph's edges ForEachDestination reads.
  int64_t Degree(int64_t src) const {
    return int64_t{out_.Whole(src).degree} +
           (both_ways_ ? in_.Whole(src).degree : 0);
  }

  /// Calls `visit` with each destination that Has allows, perhaps repeatedly.
  template <typename Visit>
  void ForEachDestination(int64_t src, int64_t time, Visit visit) const {
    const auto along = [&](const Rows& rows) {
      ForEachPolled(rows.indptr[src], rows.indptr[src + 1], [&](int64_t at) {
        if (!timed_ || rows.TimeAt(at) == time) visit(rows.indices[at]);
      });
    };
    along(out_);
    if (both_ways_) along(in_);
    links_.ForEach(stream_ ? time : 0, src, visit);
  }

 private:
  bool HasEdge(int64_t src, int64_t dst, int64_t time) const;

  const SortedPairs& links_;
  bool stream_, timed_, both_ways_;
  Rows out_, in_;
};

}  // namespace graph::detail
