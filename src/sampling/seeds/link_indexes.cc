#include "sampling/seeds/link_indexes.h"

#include <algorithm>
#include <optional>

#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

// Calls `visit(time, neighbour)` for each edge in the row of `node`.
template <typename Visit>
void ForEachTimedEdge(const Csr& csr, TimeColumn times, int64_t node,
                      Visit visit) {
  const auto indptr = View(csr.indptr);
  const Ids indices(csr.indices), ids(csr.edge_ids);
  ForEachPolled(indptr[node], indptr[node + 1], [&](int64_t at) {
    visit(times[ids.OrPosition(at)], indices[at]);
  });
}

Arrivals FindArrivals(const Plan& plan, int edge_type, LinkSide side,
                      int node_type, bool appeared) {
  const TimeOptions& options = plan.options.time;
  const Array& own = options.node_times[node_type];
  const int64_t count = plan.graph.num_nodes(node_type);
  RequireHostMemory(40.0 * static_cast<double>(count), "the nodes' arrivals");
  const Csr rows = !appeared                   ? Csr()
                   : side == LinkSide::kSource ? plan.graph.out_edges(edge_type)
                                               : plan.graph.in_edges(edge_type);
  const TimeColumn edge_times(options.edge_times[edge_type]), node_times(own);
  std::vector<std::pair<int64_t, int64_t>> sorted;
  for (int64_t node = 0; node < count; ++node) {
    PollAt(node);
    int64_t from = own ? node_times[node] : INT64_MIN;
    if (own && options.strict) {
      if (from == INT64_MAX) continue;
      ++from;
    }
    if (appeared) {
      std::optional<int64_t> first;
      ForEachTimedEdge(rows, edge_times, node, [&](int64_t time, int64_t) {
        first = std::min(first.value_or(time), time);
      });
      if (!first) continue;
      from = std::max(from, *first);
    }
    sorted.emplace_back(from, node);
  }
  SortPolled(sorted);
  Arrivals arrivals;
  arrivals.ranks.assign(count, INT64_MAX);
  ForEachPolled(0, std::ssize(sorted), [&](int64_t rank) {
    const auto [time, node] = sorted[rank];
    arrivals.nodes.push_back(node);
    arrivals.times.push_back(time);
    arrivals.ranks[node] = rank;
  });
  return arrivals;
}

// The entries of a map stay where they are, so the lock can end here.
template <typename Map>
const auto& EntryOf(Map& map, const typename Map::key_type& name) {
  const auto lock = LockShared();
  return map[name];
}

}  // namespace

Partners::Partners(const Graph& graph, int edge_type, const Array& times,
                   bool both_ways) {
  const Csr& out = graph.out_edges(edge_type);
  const int64_t most = graph.num_edges(edge_type) * (both_ways ? 2 : 1);
  RequireHostMemory(16.0 * static_cast<double>(most + out.num_rows),
                    "the index of past partners");
  meetings_.reserve(most);  // What stays unused is never touched.
  starts_.reserve(out.num_rows + 1);
  starts_.push_back(0);
  std::vector<std::pair<int64_t, int64_t>> edges;
  std::vector<Meeting> firsts;
  const auto add = [&](int64_t time, int64_t node) {
    edges.emplace_back(node, time);
  };
  for (int64_t src = 0; src < out.num_rows; ++src) {
    PollAt(src);
    edges.clear();
    firsts.clear();
    ForEachTimedEdge(out, TimeColumn(times), src, add);
    if (both_ways) {
      ForEachTimedEdge(graph.in_edges(edge_type), TimeColumn(times), src, add);
    }
    SortPolled(edges);
    for (const auto& [node, time] : edges) {
      if (firsts.empty() || firsts.back().node != node) {
        firsts.push_back({time, node});
      }
    }
    SortPolled(firsts);
    meetings_.insert(meetings_.end(), firsts.begin(), firsts.end());
    starts_.push_back(std::ssize(meetings_));
  }
}

Span<const Partners::Meeting> Partners::Before(int64_t src,
                                               int64_t time) const {
  const int64_t end =
      PartitionPoint(starts_[src], starts_[src + 1],
                     [&](int64_t at) { return meetings_[at].time < time; });
  return SpanOf(meetings_).subspan(starts_[src], end - starts_[src]);
}

std::shared_ptr<const Partners> LinkIndexes::PartnersOf(const Plan& plan,
                                                        int edge_type,
                                                        bool both_ways) {
  return EntryOf(partners_, {edge_type, both_ways}).Get([&] {
    return Partners(plan.graph, edge_type,
                    plan.options.time.edge_times[edge_type], both_ways);
  });
}

std::shared_ptr<const Arrivals> LinkIndexes::ArrivalsOf(const Plan& plan,
                                                        int edge_type,
                                                        LinkSide side,
                                                        bool appeared) {
  const int node_type = side == LinkSide::kSource
                            ? plan.graph.src_type(edge_type)
                            : plan.graph.dst_type(edge_type);
  if (!appeared && !plan.options.time.node_times[node_type]) return nullptr;
  return EntryOf(arrivals_, {edge_type, static_cast<int>(side), appeared})
      .Get([&] {
        return FindArrivals(plan, edge_type, side, node_type, appeared);
      });
}

std::shared_ptr<LinkIndexes> NewLinkIndexes() {
  return std::make_shared<LinkIndexes>();
}

}  // namespace graph::detail
