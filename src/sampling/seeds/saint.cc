// The node sets of GraphSAINT (Zeng et al., 2020), in order of id.
#include <algorithm>

#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/rules/walk.h"
#include "sampling/seeds/source.h"

namespace graph {
namespace detail {
namespace {

class SaintSource : public Source {
 public:
  SaintSource(const Graph& graph, SaintOptions options)
      : Source(graph), options_(options) {
    GRAPH_CHECK_ARG(graph.num_node_types() == 1 && graph.num_edge_types() == 1,
                    "GraphSAINT needs a graph without node or edge types");
    GRAPH_CHECK_ARG(options.steps >= 0 && options.steps <= INT32_MAX,
                    "steps is ", options.steps, "; use 0 to 2^31 - 1");
    GRAPH_CHECK_ARG(options.length >= 0 && options.length < INT32_MAX,
                    "length is ", options.length, "; use 0 to 2^31 - 2");
    GRAPH_CHECK_ARG(graph.num_edges() > 0,
                    "GraphSAINT draws along edges, and the graph has none");
    sides_[0] = Adjacency{0, 0, graph.in_edges()}.rows();
    if (options.mode == SaintMode::kNode) return;
    sides_[1] = Adjacency{0, 0, graph.out_edges()}.rows();
    if (options.mode == SaintMode::kWalk) return;
    for (int64_t end = 0; end < 2 * graph.num_nodes(); ++end) {
      PollAt(end);
      if (sides_[end % 2].Whole(end / 2).degree > 0) ends_.push_back(end);
    }
  }

  int64_t Size(int64_t batch_size) const override {
    return options_.steps * batch_size;
  }

  Drawn Draw(const Plan&, Span<const int64_t> positions,
             BatchKey batch) const override {
    const int64_t each =
        options_.mode == SaintMode::kWalk ? options_.length + 1 : 2;
    const int64_t most = positions.size() * each;
    CheckBatchSize(most);
    RequireHostMemory(16.0 * static_cast<double>(most), "the batch");
    const Key key(batch, Purpose::kSaint);
    std::vector<int64_t> nodes;
    for (int64_t draw = 0; draw < positions.size(); ++draw) {
      PollAt(draw);
      switch (options_.mode) {
        case SaintMode::kNode:
          DrawNode(key.With(draw), nodes);
          break;
        case SaintMode::kEdge:
          DrawEdge(key.With(draw), nodes);
          break;
        case SaintMode::kWalk:
          DrawWalk(key.With(draw), nodes);
          break;
      }
    }
    SortPolled(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return {{{Array::Copy(nodes)}}};
  }

 private:
  void DrawNode(Key key, std::vector<int64_t>& nodes) const {
    nodes.push_back(sides_[0].indices[key.Below(sides_[0].indices.size())]);
  }

  // A uniform row among the in- and out-rows that are not empty, then a uniform
  // edge of it, is an edge in proportion to the sum of its inverse degrees.
  void DrawEdge(Key key, std::vector<int64_t>& nodes) const {
    const int64_t end = ends_[key.With(0).Below(ends_.size())];
    nodes.push_back(end / 2);
    nodes.push_back(
        WalkRule{sides_[end % 2], {}}.Step(key.With(1), -1, end / 2));
  }

  void DrawWalk(Key key, std::vector<int64_t>& nodes) const {
    const WalkRule rule{sides_[1], {}};
    int64_t node = key.With(0).Below(graph().num_nodes());
    for (int64_t step = 0; node >= 0; ++step) {
      PollAt(step);
      nodes.push_back(node);
      node =
          step < options_.length ? rule.Step(key.With(step + 1), -1, node) : -1;
    }
  }

  SaintOptions options_;
  Rows sides_[2];              // In-edges, then out-edges.
  std::vector<int64_t> ends_;  // 2 * node + side, for each row with an edge.
};

}  // namespace
}  // namespace detail

SeedSource SeedSource::Saint(const Graph& graph, SaintOptions options) {
  return SeedSource(std::make_shared<detail::SaintSource>(graph, options));
}

}  // namespace graph
