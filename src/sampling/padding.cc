#include "sampling/padding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace graph::detail {
namespace {

// For each hop, a size that few batches exceed. With eight trials, the largest
// is about 1.4 deviations above their mean, and this 4.2.
template <typename Part>
std::vector<int64_t> LikelyMost(const std::vector<Subgraph>& trials,
                                std::vector<Part> Subgraph::*parts, int type,
                                bool exist) {
  std::vector<int64_t> sizes((trials[0].*parts)[type].per_hop.size());
  for (size_t hop = 0; exist && hop < sizes.size(); ++hop) {
    int64_t sum = 0;
    int64_t most = 0;
    for (const Subgraph& trial : trials) {
      sum += (trial.*parts)[type].per_hop[hop];
      most = std::max(most, (trial.*parts)[type].per_hop[hop]);
    }
    // A square root is rounded alike everywhere.
    const auto noise =
        static_cast<int64_t>(std::sqrt(static_cast<double>(most)));
    sizes[hop] = most + 2 * (most - sum / std::ssize(trials)) + noise + 4;
  }
  return sizes;
}

// A size of zero stands for a type of which the graph has nothing.
template <typename Part>
bool Holds(const std::vector<std::vector<int64_t>>& sizes,
           const std::vector<Part>& parts) {
  for (size_t type = 0; type < parts.size(); ++type) {
    for (size_t hop = 0; hop < sizes[type].size(); ++hop) {
      const int64_t size = sizes[type][hop];
      if (size > 0 && parts[type].per_hop[hop] >= size) return false;
    }
  }
  return true;
}

// Each size gains an eighth of itself, and an eighth of the average.
template <typename Part>
void Raise(std::vector<std::vector<int64_t>>& sizes,
           const std::vector<Part>& parts) {
  int64_t total = 0;
  int64_t count = 0;
  for (const std::vector<int64_t>& hops : sizes) {
    total += std::reduce(hops.begin(), hops.end());
    count += std::ssize(hops);
  }
  for (size_t type = 0; type < parts.size(); ++type) {
    for (size_t hop = 0; hop < sizes[type].size(); ++hop) {
      int64_t& size = sizes[type][hop];
      if (size == 0) continue;
      size += (size + total / count) / 8;
      const int64_t real = parts[type].per_hop[hop];
      if (real >= size) size = int64_t{1} << BitWidth(real);
    }
  }
}

}  // namespace

SizeLadder::SizeLadder(const Graph& graph,
                       const std::vector<Subgraph>& trials) {
  for (int type = 0; type < graph.num_node_types(); ++type) {
    first_.nodes.push_back(
        LikelyMost(trials, &Subgraph::nodes, type, graph.num_nodes(type) > 0));
  }
  for (int type = 0; type < graph.num_edge_types(); ++type) {
    first_.edges.push_back(
        LikelyMost(trials, &Subgraph::edges, type, graph.num_edges(type) > 0));
  }
}

HopSizes SizeLadder::Fit(const Subgraph& subgraph) const {
  HopSizes sizes = first_;
  if (!Holds(sizes.nodes, subgraph.nodes) ||
      !Holds(sizes.edges, subgraph.edges)) {
    Raise(sizes.nodes, subgraph.nodes);
    Raise(sizes.edges, subgraph.edges);
  }
  return sizes;
}

}  // namespace graph::detail
