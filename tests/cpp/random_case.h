#pragma once

#include <algorithm>
#include <numeric>

#include "sampling/plan.h"
#include "support.h"

namespace graph::testing {

// A random graph with 1 to 3 node types, and random options for it.
class RandomCase {
 public:
  // With `lone_edges`, no node has two in-edges of one type.
  explicit RandomCase(uint64_t seed, bool lone_edges = false)
      : random_(seed), graph_(MakeGraph(lone_edges)) {}

  Sampler Neighbors() { return Sampler::Neighbors(graph_, Options()); }

  NeighborOptions Options() {
    NeighborOptions options;
    for (int64_t hop = Below(4); hop > 0; --hop) {
      Ints& fanouts = options.fanouts.emplace_back();
      for (int type = 0; type < graph_.num_edge_types(); ++type) {
        fanouts.push_back(Below(12) == 0 && hop == 1 ? 70 : Below(6) - 1);
      }
    }
    options.replace = Below(3) == 0;
    options.disjoint = Below(3) == 0;
    options.labor = Below(4) == 0;
    options.blocks = Below(4) == 0;
    if (!options.blocks) {
      options.direction = static_cast<Direction>(Below(2));
      options.subgraph = static_cast<SubgraphKind>(Below(3));
    }
    options.weights = Weights();
    if (Below(3) == 0) options.time = Times();
    return options;
  }

  Sampler Walks() {
    return Sampler::Walks(
        graph_,
        {Below(6), {0}, Weights(), Below(2) ? 1 : 1e-3, Below(2) ? 1.0 : 4.0});
  }

  Seeds MakeSeeds(int num_types) {
    Seeds seeds;
    int64_t count = 0;
    for (int type = 0; type < num_types; ++type) {
      seeds.nodes.push_back(
          Of(RandomInts(random_, Below(6), graph_.num_nodes(type))));
      count += seeds.nodes.back().rows();
    }
    if (timed_) seeds.times = TimeArray(count);
    const Array edges = graph_.Edges(0);
    for (int64_t id = 0; id < graph_.num_edges(0) && count % 2 == 0; id += 3) {
      seeds.excluded.push_back({0, edges.Row(0).values<int64_t>()[id],
                                edges.Row(1).values<int64_t>()[id], id});
    }
    return seeds;
  }

  const Graph& graph() const { return graph_; }
  int num_node_types() const { return graph_.num_node_types(); }

 private:
  int64_t Below(int64_t limit) {
    return static_cast<int64_t>(random_() % limit);
  }

  Graph MakeGraph(bool lone_edges) {
    Ints counts(1 + Below(3));
    for (int64_t& count : counts) count = 1 + Below(40);
    std::vector<EdgeList> lists(1 + Below(3));
    for (EdgeList& list : lists) {
      if (&list != lists.data()) {
        list.src_type = static_cast<int>(Below(std::ssize(counts)));
        list.dst_type = static_cast<int>(Below(std::ssize(counts)));
      }
      const int64_t size = Below(8) == 0 ? 0 : Below(300);
      if (lone_edges) {
        Ints dst(counts[list.dst_type]);
        std::iota(dst.begin(), dst.end(), 0);
        std::ranges::shuffle(dst, random_);
        dst.resize(std::min(size, std::ssize(dst) - Below(2)));
        list.src =
            Of(RandomInts(random_, std::ssize(dst), counts[list.src_type]));
        list.dst = Of(dst);
        continue;
      }
      list.src = Of(RandomInts(random_, size, counts[list.src_type]));
      // Few destinations make hubs.
      list.dst =
          Of(RandomInts(random_, size, 1 + Below(counts[list.dst_type])));
    }
    return Graph::FromEdges(counts, lists);
  }

  std::vector<Array> Weights() {
    std::vector<Array> weights;
    for (int type = 0; type < graph_.num_edge_types(); ++type) {
      const Ints w = RandomInts(random_, graph_.num_edges(type), 4);
      const Array kinds[] = {
          {},
          {},
          Array::Copy(std::vector<float>(w.begin(), w.end())),
          Array::Copy(std::vector<uint8_t>(w.begin(), w.end()))};
      weights.push_back(kinds[Below(4)]);
    }
    return weights;
  }

  Array TimeArray(int64_t count) {
    const Ints times = RandomInts(random_, count, 10);
    return floats_
               ? Array::Copy(std::vector<double>(times.begin(), times.end()))
               : Of(times);
  }

  TimeOptions Times() {
    timed_ = true;
    floats_ = Below(2) == 0;
    TimeOptions time{.strict = Below(2) == 0, .most_recent = Below(2) == 0};
    if (Below(2) == 0) time.window = Below(6);
    if (Below(2) == 0) {
      for (int type = 0; type < graph_.num_node_types(); ++type) {
        time.node_times.push_back(TimeArray(graph_.num_nodes(type)));
      }
    } else {
      for (int type = 0; type < graph_.num_edge_types(); ++type) {
        time.edge_times.push_back(TimeArray(graph_.num_edges(type)));
      }
    }
    return time;
  }

  Random random_;
  Graph graph_;
  bool timed_ = false, floats_ = false;
};

}  // namespace graph::testing
