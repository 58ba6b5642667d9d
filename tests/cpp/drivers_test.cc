// The parallel driver, on the simulated GPU, against the CPU driver.
#include <sys/mman.h>

#include "random_case.h"
#include "sampling/driver.h"
#include "sampling/rules/uniform.h"

namespace graph::testing {
namespace {

class DriversTest : public ::testing::Test {
 protected:
  // Returns the number of edges and walk steps, so that tests are not vacuous.
  int64_t ExpectEqual(const Sampler& sampler, const Seeds& seeds,
                      uint64_t seed) {
    const Subgraph expected = sampler.Sample(cpu_, seeds, {seed, 1, 2});
    const Subgraph actual = sampler.To(gpu_).Sample(gpu_, seeds, {seed, 1, 2});
    EXPECT_EQ(Flatten(gpu_, actual), Flatten(cpu_, expected))
        << "case " << seed;
    return expected.edges[0].ids.rows() + expected.walks.rows();
  }

  SimulatedGpu simulated_;
  Context cpu_, gpu_{simulated_.device()};
};

TEST_F(DriversTest, AgreeOnEveryCombinationOfOptions) {
  const CheckedScope unchecked(false);
  int64_t edges = 0;
  for (uint64_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    RandomCase test(seed);
    const Sampler sampler = test.Neighbors();
    edges += ExpectEqual(sampler, test.MakeSeeds(test.num_node_types()), seed);
  }
  EXPECT_GT(edges, 5'000);
}

TEST_F(DriversTest, AgreeOnRowsOfOneEdge) {
  const CheckedScope unchecked(false);
  int64_t edges = 0;
  for (uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    RandomCase test(seed, /*lone_edges=*/true);
    const Sampler sampler = test.Neighbors();
    edges += ExpectEqual(sampler, test.MakeSeeds(test.num_node_types()), seed);
  }
  EXPECT_GT(edges, 300);
}

TEST_F(DriversTest, AgreeAndStayInBoundsInCheckedMode) {
  const CheckedScope checked(true);
  for (uint64_t seed = 1000; seed < 1040 && !HasFailure(); ++seed) {
    RandomCase test(seed);
    const Sampler sampler = test.Neighbors();
    ExpectEqual(sampler, test.MakeSeeds(test.num_node_types()), seed);
  }
}

TEST_F(DriversTest, AgreeOnTheRuleOfTheGuide) {
  int64_t edges = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomCase test(seed);
    NeighborOptions options = test.Options();
    options.labor = false;
    options.weights.clear();
    const Sampler sampler = detail::SamplerOf(
        detail::PlanNeighbors(test.graph(), options, "spaced"));
    edges += ExpectEqual(sampler, test.MakeSeeds(test.num_node_types()), seed);
  }
  EXPECT_GT(edges, 500);
}

// Few spare edges make long chains of collisions.
TEST(DistinctAt, GivesEachSlotOfFloydsMethod) {
  for (uint32_t count = 1; count <= 64; ++count) {
    for (const uint32_t spare : {0, 1, 2, 7, 100}) {
      const detail::Key key = detail::Key().With(count).With(spare);
      std::vector<uint32_t> picks(count);
      detail::PickDistinct(key, count + spare, detail::SpanOf(picks));
      for (uint32_t slot = 0; slot < count; ++slot) {
        ASSERT_EQ(detail::DistinctAt(key, count + spare, count, slot),
                  picks[slot]);
      }
    }
  }
}

TEST_F(DriversTest, AgreeOnWalks) {
  int64_t walks = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomCase test(seed);
    const Sampler sampler = test.Walks();
    walks += ExpectEqual(sampler, {test.MakeSeeds(1).nodes}, seed);
  }
  EXPECT_GT(walks, 60);
}

TEST_F(DriversTest, AgreeWhereTheCpuUsesHashTables) {
  Random random(3);
  const Graph graph =
      Graph::FromEdges(Of(RandomInts(random, 20'000, 3000)),
                       Of(RandomInts(random, 20'000, 3000)), 4'300'000);
  for (const int64_t count : {50, 1100}) {
    for (const bool disjoint : {false, true}) {
      const Sampler sampler = Sampler::Neighbors(
          graph, {.fanouts = {{3}, {2}}, .disjoint = disjoint});
      EXPECT_GT(
          ExpectEqual(sampler, {{Of(RandomInts(random, count, 3000))}}, 5),
          count);
    }
  }
}

// Degrees lie on both sides of each fan-out, and frontiers of any length.
TEST_F(DriversTest, AgreeOnEveryFanoutThatTheCpuDrawsInVectors) {
  Random random(5);
  Ints dst = RandomInts(random, 6000, 200);
  for (int64_t& node : dst) node = node * node / 200;
  const Graph graph =
      Graph::FromEdges(Of(RandomInts(random, 6000, 200)), Of(dst), 200);
  for (int64_t fanout = 1; fanout <= 65; ++fanout) {
    const Sampler sampler = Sampler::Neighbors(
        graph, {.fanouts = {{2}, {fanout}}, .blocks = fanout % 2 == 0});
    const Seeds seeds{{Of(RandomInts(random, 8 + fanout, 200))}};
    EXPECT_GT(ExpectEqual(sampler, seeds, fanout), fanout);
  }
}

TEST_F(DriversTest, AgreeWhereTheCpuListsNodesInsideTheResult) {
  Random random(6);
  const Sampler sampler = Sampler::Neighbors(
      RandomGraph(random, 40'000, 300'000), {.fanouts = {{4}, {4}}});
  const Subgraph first =
      sampler.Sample(cpu_, {{Of(RandomInts(random, 1500, 40'000))}}, {});
  const Array& ids = first.nodes[0].ids;
  ASSERT_GT(ids.buffer()->bytes(), ids.shape().bytes());
  const std::vector<Ints> before = Flatten(cpu_, first);
  for (const int64_t count : {1500, 10}) {
    ExpectEqual(sampler, {{Of(RandomInts(random, count, 40'000))}}, 1);
  }
  EXPECT_EQ(Flatten(cpu_, first), before);
}

TEST_F(DriversTest, IdWidthDoesNotChangeABatch) {
  Random random(4);
  const Graph narrow = RandomGraph(random, 50, 600);
  Csr csr = narrow.in_edges();
  ASSERT_EQ(csr.indices.dtype(), DType::kInt32);
  csr.indices = Of(Read(cpu_, csr.indices));
  csr.edge_ids = Of(Read(cpu_, csr.edge_ids));
  const NeighborOptions options{.fanouts = {{4}, {3}}};
  const Sampler wide = Sampler::Neighbors(Graph::Adopt({50}, {{csr}}), options);
  const Seeds seeds{{Of({1, 2, 3})}};
  ExpectEqual(wide, seeds, 0);
  EXPECT_EQ(
      Flatten(cpu_, wide.Sample(cpu_, seeds, {})),
      Flatten(cpu_,
              Sampler::Neighbors(narrow, options).Sample(cpu_, seeds, {})));
}

TEST_F(DriversTest, OnlyAHopWithoutABoundWaits) {
  const CheckedScope unchecked(false);
  Random random(5);
  const Graph graph = RandomGraph(random, 100, 1000);
  const auto waits = [&](const NeighborOptions& options) {
    const Sampler sampler = Sampler::Neighbors(graph, options).To(gpu_);
    const int before = simulated_.waits;
    sampler.Sample(gpu_, {{Of({1, 2})}}, {});
    return simulated_.waits - before;
  };
  EXPECT_EQ(waits({.fanouts = {{5}, {4}, {3}}}), 1);
  EXPECT_EQ(waits({.fanouts = {{5}, {4}}, .subgraph = SubgraphKind::kInduced}),
            1);
  EXPECT_EQ(waits({.fanouts = {{-1}, {4}, {-1}}}), 3);
  EXPECT_EQ(waits({.fanouts = {{INT32_MAX}}}), 2);
}

// Row 1 starts at 2^31 + 5. The pages before it are never touched.
TEST(Offsets, AreWideWhereNodeIdsAreNarrow) {
  constexpr int64_t kBase = (int64_t{1} << 31) + 5;
  constexpr size_t kBytes = (kBase + 3) * sizeof(int32_t);
  auto* indices = static_cast<int32_t*>(
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  ASSERT_NE(indices, MAP_FAILED);
  indices[kBase] = indices[kBase + 2] = 1;
  const Graph small = Graph::FromEdges(Of({0}), Of({1}), 2);
  detail::Plan plan = detail::PlanNeighbors(small, {.fanouts = {{-1}}});
  plan.edges[0].csr = {2, 2, Of({0, kBase, kBase + 3}),
                       Array::Borrow(indices, {DType::kInt32, kBase + 3})};
  const CheckedScope unchecked(false);
  Context context;
  const Subgraph subgraph =
      detail::Sample(context.stream_context(), plan, plan, {{Of({1})}}, {})
          .subgraph;
  EXPECT_EQ(Read(context, subgraph.edges[0].ids),
            (Ints{kBase, kBase + 1, kBase + 2}));
  EXPECT_EQ(Read(context, subgraph.edges[0].index), (Ints{0, 1, 0, 0, 0, 0}));
  munmap(indices, kBytes);
}

}  // namespace
}  // namespace graph::testing
