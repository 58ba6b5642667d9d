// Long work polls in proportion to its size, and can be done again after any
// poll has ended it. Polls are counted, so that no test needs a clock.
#include <functional>
#include <numeric>

#include "array/reduce.h"
#include "graph/saint.h"
#include "runtime/pipeline.h"
#include "runtime/polling.h"
#include "sampling/fingerprint.h"
#include "support.h"

namespace graph::testing {
namespace {

using Answer = std::vector<Ints>;
using Job = std::function<Answer()>;
constexpr int64_t kMany = 1 << 16;

int64_t polls_made = 0, poll_to_fail = -1;

Answer RunUntilPoll(const Job& job, int64_t last) {
  polls_made = 0;
  poll_to_fail = last;
  const detail::InterruptScope scope(
      [] { return ++polls_made == poll_to_fail; },
      std::chrono::milliseconds(0));
  return job();
}

// A job makes at least `passes` over kMany things. `make` gives one that has
// never run, and so has nothing cached.
void ExpectStoppable(int64_t passes, const std::function<Job()>& make) {
  const CheckedScope unchecked(false);
  const Answer expected = RunUntilPoll(make(), -1);
  const int64_t polls = polls_made;
  EXPECT_GE(polls, passes * kMany / detail::kStretch);
  for (const int64_t last : {int64_t{1}, polls / 3, polls * 2 / 3, polls}) {
    const Job job = make();
    EXPECT_THROW(RunUntilPoll(job, last), detail::Cancelled) << last;
    EXPECT_TRUE(job() == expected) << last;
  }
}

Answer ItemsOf(const std::vector<Array>& arrays) {
  Context context;
  Answer answer;
  for (const Array& array : arrays) answer.push_back(Read(context, array));
  return answer;
}

Array ManyIds(uint64_t seed, int64_t limit) {
  Random random(seed);
  return Of(RandomInts(random, kMany, limit));
}

// Every edge leads to node 0.
Graph Hub() {
  return Graph::FromEdges(ManyIds(0, kMany), ManyIds(0, 1), kMany);
}

Graph Scattered() {
  return Graph::FromEdges(ManyIds(0, kMany), ManyIds(1, kMany), kMany);
}

Array EqualWeights() { return Array::Copy(std::vector<float>(kMany, 1)); }

Job FirstBatch(const Loader& loader) {
  return [=] {
    Context context;
    return Flatten(context, loader.Get(0, 0));
  };
}

Job BatchOnHub(const NeighborOptions& options) {
  const Graph graph = Hub();
  return FirstBatch(Loader(Sampler::Neighbors(graph, options),
                           SeedSource::Nodes(graph, {{Of({0})}}), {}, {}));
}

TEST(Cancelling, StopsBuildingAGraph) {
  const Array src = ManyIds(0, 9), sorted = ManyIds(0, 1), dst = ManyIds(1, 9);
  const auto build = [=](const Array& to, int64_t nodes) {
    return [=] {
      return [=] {
        const Csr csr = Graph::FromEdges(src, to, nodes).in_edges();
        return ItemsOf({csr.indptr, csr.indices, csr.edge_ids});
      };
    };
  };
  ExpectStoppable(4, build(dst, 9));
  ExpectStoppable(3, build(sorted, kMany));
}

TEST(Cancelling, StopsWhatReadsAWholeGraphAndCachesNoPart) {
  for (const auto make : {Hub, Scattered}) {
    ExpectStoppable(5, [=] {
      return [graph = make()] {
        const Csr& csr = graph.out_edges();
        return ItemsOf({csr.indptr, csr.indices, csr.edge_ids});
      };
    });
    ExpectStoppable(2, [=] {
      return [graph = make()] { return ItemsOf({graph.Edges()}); };
    });
    ExpectStoppable(2, [=] {
      return [graph = make()] {
        return Answer{{static_cast<int64_t>(detail::Fingerprint(graph))}};
      };
    });
    ExpectStoppable(4, [=] {
      return [graph = Graph::Adopt({kMany}, {{make().in_edges()}})] {
        return ItemsOf({graph.in_edges().indices, graph.Edges()});
      };
    });
  }
}

TEST(Cancelling, StopsBuildingAnIndex) {
  const auto index = [](const NeighborOptions& options) {
    return [=] {
      return [=, graph = Hub()] {
        Context context;
        const Array times = options.weights.empty() ? Of({5}) : Array();
        return Flatten(context, Sampler::Neighbors(graph, options)
                                    .Sample(context, {{Of({0})}, times}, {}));
      };
    };
  };
  ExpectStoppable(5, index({.fanouts = {{2}}, .weights = {EqualWeights()}}));
  ExpectStoppable(
      4, index({.fanouts = {{2}}, .time = {.edge_times = {ManyIds(2, 9)}}}));
}

TEST(Cancelling, StopsABatchInsideOneRow) {
  const std::vector<std::pair<int, NeighborOptions>> cases = {
      {1, {.fanouts = {{kAllNeighbors}}}},
      {1, {.fanouts = {{kMany / 2}}}},
      {2, {.fanouts = {{kMany}}, .replace = true}},
      {3, {.fanouts = {{3}}, .replace = true, .labor = true}},
      {1, {.fanouts = {{kMany - 1}}, .weights = {EqualWeights()}}},
      {8, {.fanouts = {{1024}}, .weights = {EqualWeights()}}},
      {1, {.fanouts = {{kMany}}, .replace = true, .weights = {EqualWeights()}}},
      {1,
       {.fanouts = {{1}},
        .disjoint = true,
        .subgraph = SubgraphKind::kInduced}},
      {8,
       {.fanouts = {{kAllNeighbors}},
        .subgraph = SubgraphKind::kBidirectional}},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(i);
    ExpectStoppable(cases[i].first,
                    [&] { return BatchOnHub(cases[i].second); });
  }
}

TEST(Cancelling, StopsWalksAndGraphSaint) {
  const Graph graph = Scattered();
  ExpectStoppable(4, [&] {
    return FirstBatch(Loader(Sampler::Walks(graph, {.length = 3}),
                             SeedSource::Nodes(graph, {{ManyIds(2, kMany)}}),
                             {}, {.batch_size = kMany}));
  });
  ExpectStoppable(6, [&] {
    return [&] {
      const SaintNorms norms =
          EstimateSaintNorms(graph, {SaintMode::kNode}, kMany, 0.1, 0);
      return ItemsOf({norms.nodes, norms.edges});
    };
  });
}

TEST(Cancelling, StopsTheSearchForAStrictNegative) {
  Ints all_but_one(kMany - 1);
  std::iota(all_but_one.begin(), all_but_one.end(), 1);
  const Graph graph =
      Graph::FromEdges(Of(Ints(kMany - 1)), Of(all_but_one), kMany);
  ExpectStoppable(3, [&] {
    const LinkOptions options{NegativeMode::kTriplet, 1};
    return FirstBatch(Loader(
        Sampler::Neighbors(graph, {}),
        SeedSource::Links(graph, {{Of({0}), Of({1})}}, options), {}, {}));
  });
}

TEST(Cancelling, StopsMovingRows) {
  const Array table = ManyIds(0, 9), index = ManyIds(1, kMany);
  ExpectStoppable(2, [&] {
    return [&] {
      Context context;
      return ItemsOf({GatherRows(context, table, index)});
    };
  });
  ExpectStoppable(2, [&] {
    return [&, copy = table.Clone()] {
      Context context;
      ScatterRows(context, copy, index, table);
      return ItemsOf({copy});
    };
  });
  ExpectStoppable(1, [&] {
    return [&] {
      detail::StreamContext ctx;
      return ItemsOf({detail::ReduceRows(
          ctx, EqualWeights(), {}, {Of({0, kMany}), index}, Reduction::kSum)});
    };
  });
}

TEST(Cancelling, ALongSortPolls) {
  Random random(0);
  const Ints values = RandomInts(random, 4 * detail::kLongStretch + 1, 1000);
  const Job sort = [&] {
    Answer answer{values};
    detail::SortPolled(answer[0]);
    return answer;
  };
  EXPECT_TRUE(std::ranges::is_sorted(RunUntilPoll(sort, -1)[0]));
  EXPECT_GT(polls_made, std::ssize(values) / detail::kStretch);
}

TEST(Cancelling, StoppingAPipelineEndsAnItemThatPolls) {
  for (const int workers : {0, 2}) {
    std::atomic<bool> started = false;
    detail::Pipeline<int> pipeline(9, workers, 4, [&](auto&&...) -> int {
      started = true;
      while (true) detail::Poll();
    });
    std::thread consumer([&] { EXPECT_FALSE(pipeline.Next()); });
    while (!started) std::this_thread::yield();
    pipeline.Stop();
    consumer.join();
  }
}

TEST(Cancelling, LeavesAloneTheWorkOfASignalHandler) {
  static std::atomic<bool> flag;
  flag = false;
  const detail::CancelScope cancel(&flag);
  const detail::InterruptScope interrupt(
      [] {
        flag = true;
        const detail::InterruptScope inner(nullptr);
        detail::Poll();
        return false;
      },
      std::chrono::milliseconds(0));
  EXPECT_NO_THROW(detail::Poll());
  EXPECT_THROW(detail::Poll(), detail::Cancelled);
}

}  // namespace
}  // namespace graph::testing
