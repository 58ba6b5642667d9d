#include "sampling/seeds/candidates.h"

#include <algorithm>

namespace graph::detail {

Candidates Population::At(int64_t time) const {
  const int64_t count = arrivals
                            ? std::ranges::upper_bound(arrivals->times, time) -
                                  arrivals->times.begin()
                            : num_nodes;
  return {NegativeEnd(count, sums, {}), arrivals.get()};
}

Population CandidateEnd::Open(const Plan& plan, bool appeared) const {
  const Graph& graph = plan.graph;
  const int64_t count =
      graph.num_nodes(side_ == LinkSide::kSource ? graph.src_type(edge_type_)
                                                 : graph.dst_type(edge_type_));
  const auto arrivals =
      plan.link_indexes->ArrivalsOf(plan, edge_type_, side_, appeared);
  if (!arrivals || !sums_) return {count, arrivals, sums_};
  const auto by_rank = [&] {
    const NegativeEnd by_node(count, sums_, {});
    std::vector<int64_t> sums;
    uint64_t sum = 0;
    ForEachPolled(0, std::ssize(arrivals->nodes), [&](int64_t rank) {
      sum += by_node.Weight(arrivals->nodes[rank]);
      sums.push_back(static_cast<int64_t>(sum));
    });
    return Array::Copy(sums);
  };
  return {count, arrivals, *sums_by_rank_[appeared].Get(by_rank, arrivals)};
}

}  // namespace graph::detail
