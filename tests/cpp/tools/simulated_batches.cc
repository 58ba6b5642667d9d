// Writes the batches that a loader makes on the simulated GPU, for
// tests/python/test_simulated_gpu.py to compare and to train on.
//
//   simulated_batches RANDOM_SEED BATCH_SIZE EPOCHS FANOUT... <graph >batches
//
// Both streams are arrays, each as its size in bytes and then its bytes. In
// come src, dst, seeds and labels as int64, and a table with a row for each
// node. For each batch, out go its node ids, edge index, edge ids, rows of the
// table and labels.
#include <iostream>
#include <string>

#include "../simulated_gpu.h"
#include "graph/loader.h"

namespace {

using graph::Array;

template <typename T>
std::vector<T> ReadItems() {
  int64_t bytes = 0;
  std::cin.read(reinterpret_cast<char*>(&bytes), sizeof(bytes));
  std::vector<T> items(bytes / sizeof(T));
  std::cin.read(reinterpret_cast<char*>(items.data()), bytes);
  return items;
}

void Write(const Array& array) {
  const int64_t bytes = array.shape().bytes();
  std::cout.write(reinterpret_cast<const char*>(&bytes), sizeof(bytes));
  std::cout.write(reinterpret_cast<const char*>(array.data()), bytes);
}

void Run(const std::vector<std::string>& arguments) {
  const Array src = Array::Copy(ReadItems<int64_t>());
  const Array dst = Array::Copy(ReadItems<int64_t>());
  const Array seeds = Array::Copy(ReadItems<int64_t>());
  const Array labels = Array::Copy(ReadItems<int64_t>());
  const std::vector<uint8_t> bytes = ReadItems<uint8_t>();
  const Array table = Array::Copy(bytes, std::ssize(bytes) / labels.rows());

  const auto graph = graph::Graph::FromEdges(src, dst, labels.rows());
  graph::NeighborOptions options;
  for (size_t i = 3; i < arguments.size(); ++i) {
    options.fanouts.push_back({std::stoll(arguments[i])});
  }
  graph::testing::SimulatedGpu gpu;
  graph::Context consumer(gpu.device());
  constexpr auto kDevice = graph::Placement::kDevice;
  const graph::Loader loader(graph::Sampler::Neighbors(graph, options),
                             graph::SeedSource::Nodes(graph, {{seeds}}),
                             {{.table = table, .placement = kDevice},
                              {.table = labels, .placement = kDevice}},
                             {.batch_size = std::stoll(arguments.at(1)),
                              .shuffle = true,
                              .random_seed = std::stoull(arguments.at(0)),
                              .device = gpu.device(),
                              .topology = kDevice});
  for (int64_t number = 0; number < std::stoll(arguments.at(2)); ++number) {
    graph::Epoch epoch = loader.Begin({.epoch = number});
    while (const auto batch = epoch.Next()) {
      const graph::Subgraph& subgraph = batch->subgraph;
      for (const Array& array :
           {subgraph.nodes[0].ids, subgraph.edges[0].index,
            subgraph.edges[0].ids, batch->features[0], batch->features[1]}) {
        if (array.device() != gpu.device()) {
          throw std::logic_error("a batch is not on the simulated GPU");
        }
        Write(array.ToHost(consumer));
      }
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  std::cin.exceptions(std::ios::failbit);
  Run({arguments + 1, arguments + count});
  return std::cout.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
