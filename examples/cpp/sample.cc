// Samples a small graph, with no torch and no Python.
#include <graph/loader.h>

#include <iostream>
#include <vector>

int main() {
  using graph::Array;
  const auto network =
      graph::Graph::FromEdges(Array::Copy<int64_t>({2, 1, 3, 4, 0, 5, 1}),
                              Array::Copy<int64_t>({0, 0, 1, 2, 1, 3, 2}), 8);
  const graph::Loader loader(
      graph::Sampler::Neighbors(network, {.fanouts = {{2}, {2}}}),
      graph::SeedSource::Nodes(network, {{Array::Copy<int64_t>({0, 3})}}), {},
      {.batch_size = 1, .num_workers = 2});

  graph::Epoch epoch = loader.Begin();
  while (const auto batch = epoch.Next()) {
    std::cout << "batch " << batch->index << ":";
    for (const int64_t node : batch->subgraph.nodes[0].ids.values<int64_t>()) {
      std::cout << ' ' << node;
    }
    std::cout << '\n';
  }
}
