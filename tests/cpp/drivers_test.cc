// The parallel driver, on the simulated GPU, against the CPU driver.
#include <sys/mman.h>

#include "sampling/driver.h"
#include "support.h"

namespace graph::testing {
namespace {

// A random graph with 1 to 3 node types, and random options for it.
class RandomCase {
 public:
  explicit RandomCase(uint64_t seed) : random_(seed), graph_(MakeGraph()) {}

  Sampler Neighbors() {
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
    return Sampler::Neighbors(graph_, options);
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

  int num_node_types() const { return graph_.num_node_types(); }

 private:
  int64_t Below(int64_t limit) {
    return static_cast<int64_t>(random_() % limit);
  }

  Graph MakeGraph() {
    Ints counts(1 + Below(3));
    for (int64_t& count : counts) count = 1 + Below(40);
    std::vector<EdgeList> lists(1 + Below(3));
    for (EdgeList& list : lists) {
      if (&list != lists.data()) {
        list.src_type = static_cast<int>(Below(std::ssize(counts)));
        list.dst_type = static_cast<int>(Below(std::ssize(counts)));
      }
      const int64_t size = Below(8) == 0 ? 0 : Below(300);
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

TEST_F(DriversTest, AgreeAndStayInBoundsInCheckedMode) {
  const CheckedScope checked(true);
  for (uint64_t seed = 1000; seed < 1040 && !HasFailure(); ++seed) {
    RandomCase test(seed);
    const Sampler sampler = test.Neighbors();
    ExpectEqual(sampler, test.MakeSeeds(test.num_node_types()), seed);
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
