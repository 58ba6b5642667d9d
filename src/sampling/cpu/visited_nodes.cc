#include "sampling/cpu/visited_nodes.h"

#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "runtime/prefetch.h"

namespace graph::detail {

VisitedNodes::VisitedNodes(StreamContext& ctx, const Plan& plan,
                           const Request& request,
                           std::vector<std::unique_ptr<NodeSet>>& sets)
    : ctx_(ctx),
      plan_(plan),
      sets_(sets),
      frontiers_(plan.num_node_types()),
      nodes_(plan.num_node_types()) {
  sets.resize(plan.num_node_types());
  const int64_t trees = std::max<int64_t>(request.num_roots, 1);
  for (int type = 0; type < plan.num_node_types(); ++type) {
    NodeSet::Reset(
        ctx, sets[type],
        NodeCodec(plan, type).Code(trees - 1, plan.graph.num_nodes(type)));
    set(type).AddSeeds(ctx, View(request.codes[type]));
  }
  Advance();
}

Span<const int64_t> VisitedNodes::frontier(int type) const {
  const auto [begin, end] = frontiers_[type];
  return set(type).codes().subspan(begin, end - begin);
}

void VisitedNodes::ExpectOnly(const std::vector<int64_t>& more) {
  if (plan_.options.disjoint) return;
  for (int type = 0; type < plan_.num_node_types(); ++type) {
    // In a graph smaller than that, most of the room would be wasted.
    const int64_t room = set(type).size() + more[type];
    if (room * sizeof(int64_t) < kLargeBuffer ||
        room > std::min(plan_.graph.num_nodes(type), kMostPerBatch)) {
      continue;
    }
    NewNodes(ctx_, plan_, room, nodes_[type]);
    set(type).MoveList(View(nodes_[type].ids));
  }
}

void VisitedNodes::Advance() {
  for (int type = 0; type < plan_.num_node_types(); ++type) {
    Frontier& frontier = frontiers_[type];
    nodes_[type].per_hop.push_back(set(type).size() - frontier.end);
    frontier = {plan_.options.blocks ? 0 : frontier.end, set(type).size()};
  }
}

std::vector<Subgraph::Nodes> VisitedNodes::Finish() && {
  for (int type = 0; type < plan_.num_node_types(); ++type) {
    const auto codes = set(type).codes();
    Subgraph::Nodes& nodes = nodes_[type];
    if (nodes.ids) {
      nodes.ids = nodes.ids.Slice(0, codes.size());
      continue;
    }
    NewNodes(ctx_, plan_, codes.size(), nodes);
    const auto ids = View(nodes.ids);
    if (!nodes.roots) {
      CopyItems(ctx_, codes, ids);
      continue;
    }
    const NodeCodec codec(plan_, type);
    const auto roots = View(nodes.roots);
    ForEachPolled(0, codes.size(), [&](int64_t i) {
      PrefetchOutput(&roots[i]);
      PrefetchOutput(&ids[i]);
      const int64_t code = codes[i];
      roots[i] = codec.Root(code);
      ids[i] = codec.Node(code);
    });
  }
  return std::move(nodes_);
}

}  // namespace graph::detail
