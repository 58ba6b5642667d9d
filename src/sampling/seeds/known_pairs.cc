#include "sampling/seeds/known_pairs.h"

namespace graph::detail {

SortedPairs KnownLinks(const Graph& graph, const LinkGroup& group,
                       const LinkOptions& options) {
  const bool both_ways = CountsBothWays(graph, group, options);
  if (options.events) return {group.src, group.dst, group.times, both_ways};
  // Most links are edges too, and need not be read twice.
  const SortedPairs none;
  const KnownPairs edges(graph, group, options, none, {});
  std::vector<int64_t> src, dst;
  ForEachPolled(0, group.src.rows(), [&](int64_t i) {
    const int64_t u = View(group.src)[i], v = View(group.dst)[i];
    if (edges.Has(u, v, 0)) return;
    src.push_back(u);
    dst.push_back(v);
  });
  return {Array::Copy(src), Array::Copy(dst), {}, both_ways};
}

KnownPairs::KnownPairs(const Graph& graph, const LinkGroup& group,
                       const LinkOptions& options, const SortedPairs& links,
                       const Array& edge_times)
    : links_(links),
      stream_(options.events),
      timed_(options.events && edge_times),
      both_ways_(CountsBothWays(graph, group, options)),
      out_(Adjacency{0, 0, graph.out_edges(group.edge_type)}.rows()),
      in_(Adjacency{0, 0, graph.in_edges(group.edge_type)}.rows()) {
  out_.times = in_.times = TimeColumn(edge_times);
}

bool KnownPairs::HasEdge(int64_t src, int64_t dst, int64_t time) const {
  const int64_t end = out_.indptr[src + 1];
  const int64_t first = PartitionPoint(out_.indptr[src], end, [&](int64_t at) {
    return out_.indices[at] < dst;
  });
  for (int64_t at = first; at < end && out_.indices[at] == dst; ++at) {
    PollAt(at - first);
    if (!timed_ || out_.TimeAt(at) == time) return true;
  }
  return false;
}

}  // namespace graph::detail
