// Each form of a batch, on the simulated GPU against the CPU. The Python tests
// hold the CPU's to independent answers.
#include "random_case.h"

namespace graph::testing {
namespace {

TEST(Outputs, AgreeOnEveryCombinationOfOptions) {
  SimulatedGpu gpu;
  Context consumer(gpu.device());
  int64_t items = 0;
  for (uint64_t seed = 0; seed < 150 && !::testing::Test::HasFailure();
       ++seed) {
    const CheckedScope checked(seed % 25 == 0);
    RandomCase test(seed);
    Random random(seed);
    const Graph& graph = test.graph();
    NeighborOptions neighbors = test.Options();
    neighbors.subgraph = SubgraphKind::kDirectional;
    const Sampler sampler = Sampler::Neighbors(graph, neighbors);
    const Seeds drawn = test.MakeSeeds(1);
    const SeedSource seeds =
        SeedSource::Nodes(graph, {{drawn.nodes[0], 0, drawn.times}});
    std::vector<Feature> features{
        {Of(RandomInts(random, graph.num_edges(), 9)), 0, true}};
    for (int type = 0; type < graph.num_node_types(); ++type) {
      const Ints values = RandomInts(random, 3 * graph.num_nodes(type), 99);
      features.push_back(
          {Array::Copy(std::vector<float>(values.begin(), values.end()), 3),
           type});
      if (seed % 2 == 0 || neighbors.fanouts.empty()) continue;
      features.back().aggregate = {static_cast<Reduction>(random() % 3)};
    }
    LoaderOptions options{.batch_size = 2,
                          .layout = static_cast<EdgeLayout>(seed % 3 == 1),
                          .pad = seed % 3 == 2};
    const Loader cpu(sampler, seeds, features, options);
    options.device = gpu.device();
    const Loader loader(sampler, seeds, features, options);
    // The later batches are sized to their bounds, and replayed.
    for (int64_t step = 0; step < 5 && cpu.size() > 0; ++step) {
      const auto expected = Flatten(consumer, cpu.Get(step, step % cpu.size()));
      EXPECT_EQ(Flatten(consumer, loader.Get(step, step % cpu.size())),
                expected)
          << "case " << seed;
      for (const Ints& part : expected) items += std::ssize(part);
    }
  }
  EXPECT_GT(items, 50'000);
  EXPECT_GT(gpu.replays, 50);
}

TEST(Outputs, AreRefusedWithoutLayers) {
  Random random(1);
  const Graph graph = RandomGraph(random, 10, 30);
  const SeedSource seeds = SeedSource::Nodes(graph, {{Of({1})}});
  const Sampler walks = Sampler::Walks(graph, {2});
  EXPECT_THAT([&] { Loader(walks, seeds, {}, {.pad = true}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("pad needs")));
  EXPECT_THAT([&] { Loader(walks, seeds, {}, {.layout = EdgeLayout::kCsc}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("kCsc needs")));
}

}  // namespace
}  // namespace graph::testing
