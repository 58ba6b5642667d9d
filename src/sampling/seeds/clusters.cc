#include <algorithm>

#include "array/kernels.h"
#include "runtime/polling.h"
#include "sampling/seeds/source.h"

namespace graph {
namespace detail {
namespace {

// Every id below the largest is a cluster, with memory and a place in the
// epoch. Far more of them than nodes means that the ids are labels, not counts.
constexpr int64_t kAlwaysAllowed = int64_t{1} << 20;

class ClusterSource : public Source {
 public:
  ClusterSource(const Graph& graph, const std::vector<Array>& partition)
      : Source(graph) {
    GRAPH_CHECK_ARG(std::ssize(partition) == graph.num_node_types(),
                    "partition has ", partition.size(),
                    " arrays; give one for each node type");
    int64_t all_nodes = 0;
    for (const Array& clusters : partition) all_nodes += clusters.rows();
    const int64_t limit = std::clamp(all_nodes, kAlwaysAllowed, kMostPerBatch);
    std::vector<Array> copies;
    for (int type = 0; type < graph.num_node_types(); ++type) {
      GRAPH_CHECK_ARG(partition[type].rows() == graph.num_nodes(type),
                      "partition has ", partition[type].rows(),
                      " entries; give a cluster for each of the ",
                      graph.num_nodes(type), " nodes");
      copies.push_back(CopyChecked("partition", partition[type], limit,
                                   "possible clusters"));
      const auto clusters = View(copies.back());
      ForEachPolled(0, clusters.size(), [&](int64_t node) {
        count_ = std::max(count_, clusters[node] + 1);
      });
    }
    StreamContext ctx;
    for (const Array& clusters : copies) {
      const Array nodes =
          NewIds(ctx, "members", clusters.rows(), Use::kLasting);
      const auto ids = View(nodes);
      ForEachPolled(0, ids.size(), [&](int64_t node) { ids[node] = node; });
      members_.push_back(
          CooToCsr(ctx, {count_, nodes.rows(), clusters, nodes}));
      members_.back().edge_ids = {};
    }
  }

  int64_t Size(int64_t) const override { return count_; }

  Drawn Draw(const Plan&, Span<const int64_t> positions,
             BatchKey) const override {
    SeedLists lists(graph().num_node_types());
    for (int type = 0; type < graph().num_node_types(); ++type) {
      const auto starts = View(members_[type].indptr);
      const auto nodes = View(members_[type].indices);
      for (const int64_t cluster : positions) {
        for (int64_t at = starts[cluster]; at < starts[cluster + 1]; ++at) {
          lists.Add(type, nodes[at]);
        }
      }
    }
    const std::vector<int64_t> clusters(positions.begin(), positions.end());
    return {lists.Finish(), {Array::Copy(clusters)}};
  }

 private:
  int64_t count_ = 0;
  std::vector<Csr> members_;  // For each node type; a row for each cluster.
};

}  // namespace
}  // namespace detail

SeedSource SeedSource::Clusters(const Graph& graph,
                                const std::vector<Array>& partition) {
  return SeedSource(std::make_shared<detail::ClusterSource>(graph, partition));
}

}  // namespace graph
