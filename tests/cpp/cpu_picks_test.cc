// The CPU's own ways to pick, under each instruction set, against the rules as
// the simulated GPU runs them.
#include <cmath>

#include "random_case.h"
#include "runtime/processor.h"

namespace graph::testing {
namespace {

using detail::Vectors;

class CpuPicksTest : public ::testing::Test {
 protected:
  static constexpr int64_t kNodes = 70;

  // Degrees rise from none to about a thousand. There are parallel edges.
  Graph UnevenGraph() {
    Ints dst;
    for (int64_t node = 0; node < kNodes; ++node) {
      dst.insert(dst.end(), node < 40 ? node : (node - 34) * (node - 39), node);
    }
    std::ranges::shuffle(dst, random_);
    return Graph::FromEdges(Of(RandomInts(random_, std::ssize(dst), 5000)),
                            Of(dst), 5000);
  }

  // Each is a uniform number to the `power`. Where `zeros`, a fifth are zero.
  Array Weights(int64_t count, double power, bool zeros = false) {
    std::vector<double> weights;
    for (const int64_t number : RandomInts(random_, count, 1000)) {
      weights.push_back(zeros && number < 200 ? 0
                                              : std::pow(number + 1, power));
    }
    return Array::Copy(weights);
  }

  static Seeds EveryRow(int64_t count = 2 * kNodes) {
    Ints nodes(count);
    for (int64_t i = 0; i < count; ++i) nodes[i] = i * 11 % kNodes;
    return {{Of(nodes)}};
  }

  void ExcludeSome(Seeds& seeds) const {
    const Array edges = graph_.Edges();
    for (int64_t id = 0; id < graph_.num_edges(); id += 211) {
      seeds.excluded.push_back({0, edges.Row(0).values<int64_t>()[id],
                                edges.Row(1).values<int64_t>()[id], id});
    }
  }

  // Returns the number of edges.
  int64_t ExpectEqual(const Sampler& sampler, const Seeds& seeds) {
    return ExpectEqual(sampler, seeds, {random_()});
  }

  int64_t ExpectEqual(const Sampler& sampler, const Seeds& seeds,
                      BatchKey key) {
    const Subgraph expected = sampler.To(gpu_).Sample(gpu_, seeds, key);
    const std::vector<Ints> parts = Flatten(gpu_, expected);
    for (const Vectors widest :
         {Vectors::kBaseline, Vectors::kAvx2, Vectors::kAvx512}) {
      const detail::VectorLimit limit(widest);
      // The processors that skip caches have no wider vectors.
      const detail::CacheSkipping skipping(widest == Vectors::kAvx2);
      EXPECT_EQ(Flatten(cpu_, sampler.Sample(cpu_, seeds, key)), parts)
          << "with vectors " << static_cast<int>(widest);
    }
    return expected.edges[0].ids.rows();
  }

  void ExpectEqualAt(const Ints& fanouts, NeighborOptions options,
                     const Seeds& seeds) {
    for (const int64_t fanout : fanouts) {
      SCOPED_TRACE(fanout);
      options.fanouts = {{fanout}};
      EXPECT_GT(ExpectEqual(Sampler::Neighbors(graph_, options), seeds), 20);
    }
  }

  const CheckedScope unchecked_{false};
  Random random_{7};
  const Graph graph_ = UnevenGraph();
  SimulatedGpu simulated_;
  Context cpu_, gpu_{simulated_.device()};
};

TEST(VectorLimit, HoldsOnlyWhileItLives) {
  const bool had_avx2 = detail::HasAvx2();
  {
    const detail::VectorLimit outer(Vectors::kAvx2);
    EXPECT_FALSE(detail::HasAvx512());
    EXPECT_EQ(detail::HasAvx2(), had_avx2);
    const detail::VectorLimit inner(Vectors::kBaseline);
    EXPECT_FALSE(detail::HasAvx2());
  }
  EXPECT_EQ(detail::HasAvx2(), had_avx2);
}

TEST_F(CpuPicksTest, AgreeOnCombinationsOfOptions) {
  int64_t edges = 0;
  for (uint64_t seed = 2000; seed < 2120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomCase test(seed);
    const Sampler sampler = test.Neighbors();
    edges += ExpectEqual(sampler, test.MakeSeeds(test.num_node_types()));
  }
  EXPECT_GT(edges, 1000);
}

TEST_F(CpuPicksTest, AgreeOnUniformPicks) {
  Seeds seeds = EveryRow();
  ExpectEqualAt({1, 7, 8, 9, 17, 64, 65}, {}, seeds);
  ExcludeSome(seeds);
  ExpectEqualAt({5, 33}, {.disjoint = true}, seeds);
}

// Steep weights mislead the guesses, so that searches take many rounds.
TEST_F(CpuPicksTest, AgreeOnWeightedPicks) {
  Seeds seeds = EveryRow();
  for (const double power : {0, 1, -4}) {
    const Array weights = Weights(graph_.num_edges(), power, power == 1);
    ExpectEqualAt({1, 20}, {.weights = {weights}}, seeds);
    ExpectEqualAt({3}, {.replace = true, .weights = {weights}}, seeds);
  }
  ExcludeSome(seeds);
  ExpectEqualAt({6, 256, 257}, {.weights = {Weights(graph_.num_edges(), 2)}},
                seeds);
}

// Cubes rise unevenly, and the larger ones share coarse times.
TEST_F(CpuPicksTest, AgreeOnWindowsOfTime) {
  for (const int64_t limit : {12, 1000, 2'000'000}) {
    const auto cubes = [&](int64_t count) {
      Ints times = RandomInts(random_, count, limit);
      for (int64_t& time : times) time = time * time * time;
      return Of(times);
    };
    Seeds seeds = EveryRow();
    seeds.times = cubes(2 * kNodes);
    TimeOptions time{.edge_times = {cubes(graph_.num_edges())}};
    ExpectEqualAt({4}, {.time = time}, seeds);
    time.window = limit * limit * limit / 9;
    ExpectEqualAt({4},
                  {.weights = {Weights(graph_.num_edges(), 1)}, .time = time},
                  seeds);
    time.most_recent = true;
    ExpectEqualAt({9}, {.time = time}, seeds);
  }
}

// The CPU skips the index where it would lead each pick to itself.
TEST_F(CpuPicksTest, AgreeWhereRowsAreStoredInTimeOrderOrNearly) {
  Ints times(graph_.num_edges());
  std::iota(times.begin(), times.end(), 0);
  Seeds seeds = EveryRow(1100);  // More than are opened at once.
  seeds.times = Of(Ints(1100, graph_.num_edges() / 2));
  for (const bool in_order : {true, false}) {
    if (!in_order) times.back() = 0;
    const NeighborOptions options{.time = {.edge_times = {Of(times)}}};
    EXPECT_EQ(
        detail::PlanNeighbors(graph_, options).edges[0].rows().in_time_order,
        in_order);
    ExpectEqualAt({3}, options, seeds);
  }
}

TEST_F(CpuPicksTest, AgreeOnLabor) {
  Seeds seeds = EveryRow();
  ExpectEqualAt({1, 2, 4, 5, 10, 16, 17, 32, 33, 70}, {.labor = true}, seeds);
  ExpectEqualAt({2}, {.replace = true, .labor = true}, seeds);
  ExpectEqualAt(
      {6}, {.labor = true, .weights = {Weights(graph_.num_edges(), 3)}}, seeds);
  ExcludeSome(seeds);
  seeds.times = Of(RandomInts(random_, 2 * kNodes, 100));
  ExpectEqualAt({5},
                {.labor = true,
                 .weights = {Weights(graph_.num_edges(), 1, true)},
                 .time = {.edge_times = {Of(
                              RandomInts(random_, graph_.num_edges(), 100))},
                          .window = int64_t{50}}},
                seeds);
}

// A row of the losers of a larger race has too few contenders, and one of its
// winners too many. The last two lie around the most edges that a lane takes.
TEST_F(CpuPicksTest, AgreeOnLaborWhereContendersAreMisjudged) {
  constexpr int64_t kSources = 65'537;
  const auto labor = [](const Ints& src, const Ints& dst, int64_t fanout) {
    return Sampler::Neighbors(Graph::FromEdges(Of(src), Of(dst), kSources),
                              {.fanouts = {{fanout}}, .labor = true});
  };
  Ints all(kSources), losers;
  std::iota(all.begin(), all.end(), 0);
  const BatchKey key{3};
  const auto winners_of = [&](int64_t count) {
    const Subgraph race =
        labor(all, Ints(kSources, 0), count).Sample(cpu_, {{Of({0})}}, key);
    const auto ids = race.edges[0].ids.values<int64_t>();
    Ints sorted(ids.begin(), ids.end());
    std::ranges::sort(sorted);
    return sorted;
  };
  std::ranges::set_difference(all, winners_of(kSources / 2),
                              std::back_inserter(losers));
  losers.resize(300);
  Ints src, dst, seeds;
  for (const Ints& row :
       {losers, winners_of(900), all, Ints(all.begin() + 1, all.end())}) {
    src.insert(src.end(), row.begin(), row.end());
    dst.insert(dst.end(), row.size(), std::ssize(seeds));
    seeds.push_back(std::ssize(seeds));
  }
  EXPECT_EQ(ExpectEqual(labor(src, dst, 5), {{Of(seeds)}}, key), 20);
}

// Among so many winners, some have ranks too close to tell apart.
TEST_F(CpuPicksTest, AgreeOnTheRaceOfAHub) {
  constexpr int64_t kDegree = 60'000;
  Ints src(kDegree);
  std::iota(src.begin(), src.end(), 0);
  const Graph hub = Graph::FromEdges(Of(src), Of(Ints(kDegree, 0)), kDegree);
  const Sampler sampler = Sampler::Neighbors(
      hub, {.fanouts = {{kDegree / 3}}, .weights = {Weights(kDegree, 1)}});
  EXPECT_EQ(ExpectEqual(sampler, {{Of({0})}}), kDegree / 3);
}

}  // namespace
}  // namespace graph::testing
