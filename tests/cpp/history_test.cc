// Histories on the simulated GPU. Python's tests hold the CPU to an oracle.
#include "support.h"

namespace graph::testing {
namespace {

class HistoryTest : public ::testing::Test {
 protected:
  static constexpr int64_t kNodes = 60, kEdges = 3000, kSeeds = 21;

  Sampler Histories(bool most_recent) const {
    return Sampler::Histories(
        graph_, {{70, 3}, times_, most_recent, HistoryDirection::kBoth});
  }

  const CheckedScope unchecked_{false};
  SimulatedGpu gpu_;
  Stream stream_ = gpu_.NewStream();
  Context consumer_{gpu_.device(), stream_};
  Random random_{4};
  Graph graph_ = RandomGraph(random_, kNodes, kEdges);
  Array times_ = Of(RandomInts(random_, kEdges, 50));
  SeedSource links_ = SeedSource::Links(
      graph_,
      {{Of(RandomInts(random_, kSeeds, kNodes)),
        Of(RandomInts(random_, kSeeds, kNodes)), 0,
        Of(RandomInts(random_, kSeeds, 60))}},
      {.mode = NegativeMode::kTriplet, .amount = 1, .strict = false});
};

TEST_F(HistoryTest, ACaseByHand) {
  const Graph graph = Graph::FromEdges(Of({1, 2, 3}), Of({0, 0, 1}), 4);
  Context cpu;
  const Subgraph subgraph = Sampler::Histories(graph, {{2, 1}, Of({5, 8, 4})})
                                .Sample(cpu, {{Of({0})}, Of({8})}, {});
  EXPECT_EQ(Read(cpu, subgraph.nodes[0].ids), Ints({0, -1, 1, -1, 3}));
  EXPECT_EQ(Read(cpu, subgraph.nodes[0].times), Ints({8, 0, 5, 0, 4}));
  EXPECT_EQ(Read(cpu, subgraph.nodes[0].mask), Ints({1, 0, 1, 0, 1}));
  EXPECT_EQ(Read(cpu, subgraph.edges[0].ids), Ints({-1, 0, -1, 2}));
}

TEST_F(HistoryTest, EveryPlacementGivesTheCpuBatches) {
  const Array rows = Array::Copy(RandomInts(random_, kNodes * 35, 1 << 30), 35);
  const auto batch = [&](const Sampler& sampler, Device device,
                         Placement topology, Placement tables) {
    const Loader loader(sampler, links_,
                        {{rows, 0, false, tables}, {times_, 0, true, tables}},
                        {.batch_size = 8,
                         .device = device,
                         .topology = topology,
                         .cache_bytes = 4000,
                         .cache_fill = CacheFill::kPresample});
    return Flatten(consumer_,
                   loader.Get(0, 1, device.is_cpu() ? nullptr : stream_));
  };
  using enum Placement;
  for (const bool most_recent : {true, false}) {
    const Sampler sampler = Histories(most_recent);
    const auto expected = batch(sampler, {}, kAuto, kAuto);
    for (const auto& [topology, tables] : {std::pair{kDevice, kDevice},
                                           {kPinned, kPinned},
                                           {kHost, kDevice},
                                           {kHost, kHost}}) {
      EXPECT_TRUE(batch(sampler, gpu_.device(), topology, tables) == expected);
    }
  }
}

TEST_F(HistoryTest, SamplingNeedsNoWait) {
  const Sampler sampler = Histories(false).To(consumer_);
  const Seeds seeds{{Of({3, 4})}, Of({40, 50})};
  const int before = gpu_.waits;
  const Subgraph subgraph = sampler.Sample(consumer_, seeds, {7});
  EXPECT_EQ(gpu_.waits, before);
  Context cpu;
  EXPECT_EQ(Flatten(consumer_, subgraph),
            Flatten(cpu, sampler.Sample(cpu, seeds, {7})));
}

}  // namespace
}  // namespace graph::testing
