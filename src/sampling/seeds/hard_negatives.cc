#include "sampling/seeds/hard_negatives.h"

#include <algorithm>

#include "sampling/cpu/visits.h"
#include "sampling/importance.h"

namespace graph::detail {

HardNegatives::HardNegatives(const Graph& graph, int edge_type,
                             const HardNegativeOptions& options)
    : first_rank_(options.first_rank),
      end_rank_(options.end_rank),
      rule_(CheckedVisitRule(options.walks, options.length, options.restart)) {
  GRAPH_CHECK_ARG(first_rank_ >= 0 && first_rank_ < end_rank_, "ranks is (",
                  first_rank_, ", ", end_rank_,
                  "); give (first, end) with 0 <= first < end");
  GRAPH_CHECK_ARG(first_rank_ < rule_.most_visits(), "ranks start at ",
                  first_rank_, ", but the walks visit at most ",
                  rule_.most_visits(), " nodes; raise walks");
  const int src_type = graph.src_type(edge_type);
  const int dst_type = graph.dst_type(edge_type);
  const std::vector<int> types =
      options.metapath.empty() ? std::vector{edge_type} : options.metapath;
  for (const int type : types) {
    path_.push_back(AdjacencyOf(graph, type, Direction::kOut));
  }
  if (options.metapath.empty() && src_type != dst_type) {
    path_.push_back(AdjacencyOf(graph, edge_type, Direction::kIn));
  }
  bool is_loop = path_[0].row_type == src_type;
  for (size_t step = 0; step < path_.size(); ++step) {
    is_loop &=
        path_[step].neighbor_type == path_[(step + 1) % path_.size()].row_type;
  }
  const auto visit =
      std::ranges::find(path_, dst_type, &Adjacency::neighbor_type);
  GRAPH_CHECK_ARG(is_loop && visit != path_.end(),
                  "the metapath of hard negatives is no loop through the ends "
                  "of the links; lead it from the type of their sources, by "
                  "that of their destinations, and back");
  rule_.lead = visit - path_.begin() + 1;
  // A first step along the links' own type can only find a true edge.
  if (types[0] == edge_type) rule_.lead += std::ssize(path_);
  rule_.skips_source = src_type == dst_type;
}

void HardNegatives::Rank(Key key, Span<const int64_t> sources,
                         const Allows& allows, const Take& take) const {
  constexpr int64_t kVisitsAtOnce = int64_t{1} << 14;
  std::vector<Rows> path;
  for (const Adjacency& step : path_) path.push_back(step.rows());
  const int64_t top = rule_.most_visits();
  const int64_t together = kVisitsAtOnce / top + 1;
  std::vector<int64_t> nodes(together * top), visits(together * top);
  std::vector<int64_t> sizes(together), allowed;
  const Rankings out{top, SpanOf(nodes), SpanOf(visits), SpanOf(sizes)};
  ForEachStretch(sources.size(), together, [&](int64_t begin, int64_t end) {
    RankVisits(rule_, SpanOf(path), key, sources.subspan(begin, end - begin),
               out.subspan(0, end - begin));
    for (int64_t i = 0; i < end - begin; ++i) {
      allowed.clear();
      int64_t rank = 0;
      for (int64_t at = 0; at < sizes[i] && rank < end_rank_; ++at) {
        PollAt(at);
        const int64_t node = nodes[i * top + at];
        if (allows(begin + i, node) && rank++ >= first_rank_) {
          allowed.push_back(node);
        }
      }
      take(begin + i, SpanOf(allowed));
    }
  });
}

}  // namespace graph::detail
