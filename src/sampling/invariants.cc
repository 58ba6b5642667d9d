#include <numeric>

#include "sampling/driver.h"

namespace graph::detail {
namespace {

template <typename... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) {
    Fail<MemoryFault>(parts..., ", found after stage 'sample'");
  }
}

void RequireBelow(const char* name, Span<const int64_t> ids, int64_t limit) {
  for (int64_t i = 0; i < ids.size(); ++i) {
    Require(ids[i] >= 0 && ids[i] < limit, "a bad index in buffer '", name,
            "': item ", i, " is ", ids[i], " and the limit ", limit);
  }
}

void RequireSum(const std::vector<int64_t>& per_hop, const Array& ids) {
  Require(per_hop.empty() ||
              std::reduce(per_hop.begin(), per_hop.end()) == ids.rows(),
          "the counts per hop do not add up to ", ids.rows());
}

}  // namespace

void CheckSubgraph(StreamContext& ctx, const Plan& host,
                   const Subgraph& subgraph) {
  const Graph& graph = host.graph;
  for (int type = 0; type < host.num_node_types(); ++type) {
    const Subgraph::Nodes& nodes = subgraph.nodes[type];
    RequireBelow("node ids", View(Download(ctx, nodes.ids)),
                 graph.num_nodes(type));
    RequireSum(nodes.per_hop, nodes.ids);
  }
  for (int type = 0; type < host.num_edge_types(); ++type) {
    const Subgraph::Edges& edges = subgraph.edges[type];
    const Array index = Download(ctx, edges.index);
    RequireBelow("edge index", View(index.Row(0)),
                 subgraph.nodes[graph.src_type(type)].ids.rows());
    RequireBelow("edge index", View(index.Row(1)),
                 subgraph.nodes[graph.dst_type(type)].ids.rows());
    RequireBelow("edge ids", View(Download(ctx, edges.ids)),
                 graph.num_edges(type));
    RequireSum(edges.per_hop, edges.ids);
  }
}

}  // namespace graph::detail
