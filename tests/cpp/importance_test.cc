// Neighbours by importance on the simulated GPU, against the CPU's.
#include "support.h"

namespace graph::testing {
namespace {

class ImportanceTest : public ::testing::Test {
 protected:
  int64_t Below(int64_t limit) { return RandomInts(random_, 1, limit)[0]; }

  // Users and items, with edges both ways and among the items.
  Graph Shop() {
    const Ints users = RandomInts(random_, 90, 20);
    const Ints items = RandomInts(random_, 90, 30);
    return Graph::FromEdges(
        {20, 30}, {{Of(users), Of(items), 0, 1},
                   {Of(items), Of(users), 1, 0},
                   {Of(items), Of(RandomInts(random_, 90, 30)), 1, 1}});
  }

  Sampler RandomSampler(const Graph& graph) {
    ImportanceOptions options{.walks = 1 + Below(40),
                              .length = 1 + Below(4),
                              .restart = 0.3 * static_cast<double>(Below(3)),
                              .metapaths = {{1, 0}},
                              .blocks = Below(2) == 0};
    if (Below(2) == 0) options.metapaths = {{2}};
    if (Below(2) == 0) options.metapaths.push_back({0, 2, 1});
    for (int64_t hop = Below(4); hop > 0; --hop) {
      options.fanouts.push_back(Below(6) - 1);
    }
    for (int type = 0; type < 3; ++type) {
      const Ints w = RandomInts(random_, 90, 4);
      options.weights.push_back(
          Below(3) == 0 ? Array::Copy(std::vector<float>(w.begin(), w.end()))
                        : Array());
    }
    return Sampler::Importance(graph, options);
  }

  SeedSource RandomLinks(const Graph& graph) {
    const Array edges = graph.Edges(0);
    LinkGroup group{edges.Row(0), edges.Row(1)};
    if (Below(2) == 0) {
      group.exclusions = {{0, group.src, group.dst}, {1, group.dst, group.src}};
    }
    return SeedSource::Links(graph, {group}, {.amount = 1});
  }

  Random random_{1};
  SimulatedGpu simulated_;
  Context cpu_, gpu_{simulated_.device()};
};

TEST_F(ImportanceTest, EveryPlacementGivesTheCpusBatches) {
  int64_t edges = 0;
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const CheckedScope checked(round % 10 == 0);
    const Graph graph = Shop();
    const Sampler sampler = RandomSampler(graph);
    const SeedSource links = RandomLinks(graph);
    const std::vector<Feature> features{{Of(RandomInts(random_, 30, 999)), 1}};
    LoaderOptions options{.batch_size = 1 + Below(9),
                          .edge_ids = Below(2) == 0};
    const Loader cpu(sampler, links, features, options);
    options.device = simulated_.device();
    options.topology = static_cast<Placement>(round % 4);
    const Loader gpu(sampler, links, features, options);
    for (int64_t i = 0; i < 2; ++i) {
      const Batch expected = cpu.Get(round, i);
      EXPECT_EQ(Flatten(gpu_, gpu.Get(round, i)), Flatten(cpu_, expected))
          << "round " << round;
      for (const Subgraph::Edges& some : expected.subgraph.edges) {
        edges += some.visits.rows();
      }
    }
  }
  EXPECT_GT(edges, 3000);
}

TEST_F(ImportanceTest, AHopWaitsOnceHoweverManyItsWalks) {
  const CheckedScope unchecked(false);
  // Three seeds have more visits than a GPU takes at once.
  const Sampler sampler = Sampler::Importance(Shop(), {.fanouts = {2},
                                                       .walks = 700,
                                                       .length = 1000,
                                                       .restart = 0.3,
                                                       .metapaths = {{2}}});
  const Sampler placed = sampler.To(gpu_);
  const Seeds seeds{{Array(), Of({4, 5, 6})}};
  const int before = simulated_.waits;
  const Subgraph subgraph = placed.Sample(gpu_, seeds, {});
  EXPECT_EQ(simulated_.waits - before, 1);
  EXPECT_GT(subgraph.edges[2].visits.rows(), 0);
  EXPECT_EQ(Flatten(gpu_, subgraph),
            Flatten(cpu_, sampler.Sample(cpu_, seeds, {})));
}

TEST_F(ImportanceTest, BadOptionsAreRefused) {
  const Graph graph = Shop();
  for (const ImportanceOptions& options :
       {ImportanceOptions{.fanouts = {-2}, .metapaths = {{2}}},
        ImportanceOptions{.walks = 0, .metapaths = {{2}}},
        ImportanceOptions{.walks = 1 << 20, .metapaths = {{2}}},
        ImportanceOptions{.length = 0, .metapaths = {{2}}},
        ImportanceOptions{.restart = 1, .metapaths = {{2}}},
        ImportanceOptions{.metapaths = {{0}}},
        ImportanceOptions{.metapaths = {{2}, {1, 0}}}}) {
    EXPECT_THROW(Sampler::Importance(graph, options), std::invalid_argument);
  }
}

}  // namespace
}  // namespace graph::testing
