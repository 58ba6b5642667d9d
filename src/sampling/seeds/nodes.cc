#include "array/kernels.h"
#include "sampling/seeds/source.h"

namespace graph {
namespace detail {
namespace {

class NodeSource : public Source {
 public:
  NodeSource(const Graph& graph, const std::vector<NodeGroup>& groups)
      : Source(graph) {
    for (const NodeGroup& group : groups) {
      const Array ids = CopyChecked("seeds", group.ids,
                                    graph.num_nodes(group.node_type), "nodes");
      groups_.push_back({ids, group.node_type,
                         CopyTimes(group.times, ids.rows(), groups[0].times)});
      bounds_.Append(ids.rows());
    }
  }

  int64_t Size(int64_t) const override { return bounds_.total(); }

  Drawn Draw(const Plan&, Span<const int64_t> positions,
             BatchKey) const override {
    Drawn drawn;
    SeedLists lists(graph().num_node_types());
    const auto items = bounds_.Split(positions);
    for (size_t g = 0; g < groups_.size(); ++g) {
      const NodeGroup& group = groups_[g];
      const auto ids = View(group.ids);
      for (const int64_t item : items[g]) {
        lists.Add(group.node_type, ids[item], group.times, item);
      }
      drawn.input_ids.push_back(Array::Copy(items[g]));
    }
    drawn.seeds = lists.Finish();
    return drawn;
  }

 private:
  std::vector<NodeGroup> groups_;
  GroupBounds bounds_;
};

}  // namespace
}  // namespace detail

SeedSource SeedSource::Nodes(const Graph& graph,
                             const std::vector<NodeGroup>& groups) {
  return SeedSource(std::make_shared<detail::NodeSource>(graph, groups));
}

}  // namespace graph
