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

void CheckSubgraph(StreamContext& ctx, const Plan& plan,
                   const Subgraph& subgraph) {
  const Graph& graph = plan.graph;
  for (int type = 0; type < plan.num_node_types(); ++type) {
    const Subgraph::Nodes& nodes = subgraph.nodes[type];
    RequireBelow("node ids", View(Download(ctx, nodes.ids)),
                 graph.num_nodes(type));
    RequireSum(nodes.per_hop, nodes.ids);
  }
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    const Subgraph::Edges& edges = subgraph.edges[type];
    Subgraph::Edges copy;
    copy.index = Download(ctx, edges.index);
    copy.indices = Download(ctx, edges.indices);
    const EdgeColumns columns = ColumnsOf(plan, copy);
    RequireBelow("edge index", columns.neighbors,
                 subgraph.nodes[plan.edges[type].neighbor_type].ids.rows());
    RequireBelow("edge index", columns.rows,
                 subgraph.nodes[plan.edges[type].row_type].ids.rows());
    for (const Array& indptr : edges.indptr) {
      RequireBelow("indptr", View(Download(ctx, indptr)), edges.ids.rows() + 1);
    }
    RequireBelow("edge ids", View(Download(ctx, edges.ids)),
                 graph.num_edges(type));
    RequireSum(edges.per_hop, edges.ids);
  }
}

}  // namespace graph::detail
