// Negatives and exclusions on the simulated GPU, against the CPU's.
#include <numeric>

#include "loader/loader_state.h"
#include "random_case.h"
#include "sampling/lazy_index.h"

namespace graph::testing {
namespace {

class GpuLinksTest : public ::testing::Test {
 protected:
  struct Outcome {
    std::vector<Ints> parts;
    std::string error;
    bool operator==(const Outcome&) const = default;
  };

  int64_t Below(int64_t limit) {
    return static_cast<int64_t>(random_() % limit);
  }

  Array NodeWeights(int64_t count) {
    if (Below(3) > 0) return {};
    const Ints whole = RandomInts(random_, count, 3);
    std::vector<double> weights(whole.begin(), whole.end());
    weights[Below(count)] = 0.3;
    return Array::Copy(weights);
  }

  // Some edges of the type, which it excludes by their ends or by id.
  LinkGroup SomeLinks(const detail::Plan& plan, int type) {
    const Graph& graph = plan.graph;
    const Array edges = graph.Edges(type);
    const int64_t count = graph.num_edges(type) > 0 ? 1 + Below(20) : 0;
    const Ints ids = RandomInts(random_, count, graph.num_edges(type));
    Ints src, dst;
    for (const int64_t id : ids) {
      src.push_back(edges.Row(0).values<int64_t>()[id]);
      dst.push_back(edges.Row(1).values<int64_t>()[id]);
    }
    LinkGroup group{Of(src), Of(dst), type};
    if (Below(2) == 0) group.exclusions.push_back({type, Of(src), Of(dst)});
    if (Below(2) == 0) {
      group.exclusions.push_back({type, Of(src), Of(dst), Of(ids)});
    }
    if (graph.src_type(type) == graph.dst_type(type) && Below(2) == 0) {
      group.exclusions.push_back({type, Of(dst), Of(src)});
    }
    // Links that are not edges are no negatives either.
    if (Below(2) == 0) {
      group.src =
          Of(RandomInts(random_, count, graph.num_nodes(graph.src_type(type))));
    }
    const Ints times = RandomInts(random_, count, 12);
    if (plan.temporal) {
      group.times =
          plan.float_times
              ? Array::Copy(std::vector<double>(times.begin(), times.end()))
              : Of(times);
    }
    group.src_weights = NodeWeights(graph.num_nodes(graph.src_type(type)));
    group.dst_weights = NodeWeights(graph.num_nodes(graph.dst_type(type)));
    return group;
  }

  SeedSource RandomLinks(const detail::Plan& plan) {
    std::vector<LinkGroup> groups{SomeLinks(plan, 0)};
    for (int64_t more = Below(3); more > 0; --more) {
      groups.push_back(
          SomeLinks(plan, static_cast<int>(Below(plan.num_edge_types()))));
    }
    const bool triplets = Below(2) == 0;
    return SeedSource::Links(
        plan.graph, groups,
        {triplets ? NegativeMode::kTriplet : NegativeMode::kBinary,
         static_cast<double>(Below(4)) * (triplets ? 1 : 0.7), Below(4) > 0,
         Below(3) == 0});
  }

  Outcome Try(const std::function<Batch()>& build) {
    try {
      return {Flatten(consumer_, build()), ""};
    } catch (const std::invalid_argument& error) {
      return {{}, error.what()};
    }
  }

  // Returns the number of pairs in the batches, so that tests are not vacuous.
  int64_t ExpectRandomCasesEqual(uint64_t begin, uint64_t end) {
    int64_t pairs = 0;
    for (uint64_t seed = begin; seed < end && !HasFailure(); ++seed) {
      RandomCase test(seed);
      const Sampler sampler = seed % 16 == 0 ? test.Walks() : test.Neighbors();
      const SeedSource links = RandomLinks(*sampler.plan());
      LoaderOptions options{.batch_size = 16,
                            .shuffle = true,
                            .random_seed = seed,
                            .edge_ids = Below(2) == 0};
      LoaderOptions on_gpu = options;
      on_gpu.device = device_;
      // First, or it would be sent the host's indexes.
      const Loader gpu(sampler, links, {}, on_gpu);
      const Loader cpu(sampler, links, {}, options);
      for (int64_t i = 0; i < cpu.size(); ++i) {
        const Outcome expected = Try([&] {
          Batch batch = cpu.Get(1, i);
          for (const Array& index : batch.label_index) {
            pairs += index.shape().cols;
          }
          return batch;
        });
        EXPECT_TRUE(Try([&] { return gpu.Get(1, i); }) == expected)
            << "case " << seed << ": " << expected.error;
      }
      const SeedSource others = RandomLinks(*sampler.plan());
      EXPECT_TRUE(Try([&] { return gpu.Sample(others, 0, 0); }) ==
                  Try([&] { return cpu.Sample(others, 0, 0); }))
          << "case " << seed;
    }
    return pairs;
  }

  // The waits of a batch, which must equal the CPU's.
  int WaitsOf(const Sampler& sampler, const SeedSource& links,
              Placement topology = Placement::kAuto) {
    const Loader loader(
        sampler, links, {},
        {.batch_size = 8, .device = device_, .topology = topology});
    Epoch epoch = loader.Begin({});
    const int before = simulated_.waits;
    const Batch batch = epoch.Next().value();
    const int waits = simulated_.waits - before;
    const Loader cpu(sampler, links, {}, {.batch_size = 8});
    EXPECT_EQ(Flatten(consumer_, batch), Flatten(consumer_, cpu.Get(0, 0)));
    return waits;
  }

  SeedSource Links(double negatives, bool exclude) const {
    LinkGroup group{src_, dst_};
    if (exclude) group.exclusions = {{0, src_, dst_}, {0, dst_, src_}};
    return SeedSource::Links(graph_, {group}, {.amount = negatives});
  }

  const CheckedScope unchecked_{false};
  SimulatedGpu simulated_;
  const Device device_ = simulated_.device();
  Context consumer_{device_};
  Random random_{13};
  const Graph graph_ = RandomGraph(random_, 300, 6000);
  const Array src_ = graph_.Edges().Row(0).Slice(0, 48);
  const Array dst_ = graph_.Edges().Row(1).Slice(0, 48);
  const Sampler sampler_ =
      Sampler::Neighbors(graph_, {.fanouts = {{5}, {4}, {3}}});
};

TEST_F(GpuLinksTest, AgreeOnEveryCombinationOfOptions) {
  EXPECT_GT(ExpectRandomCasesEqual(0, 120), 2000);
}

TEST_F(GpuLinksTest, AgreeAndStayInBoundsInCheckedMode) {
  const CheckedScope checked(true);
  EXPECT_GT(ExpectRandomCasesEqual(1001, 1007), 50);
}

TEST_F(GpuLinksTest, WaitOnceMoreOnlyWhereTheGpuHasTheGraphAndWorkToDo) {
  EXPECT_EQ(WaitsOf(sampler_, Links(0, false)), 1);
  EXPECT_EQ(WaitsOf(sampler_, Links(1, false)), 2);
  EXPECT_EQ(WaitsOf(sampler_, Links(0, true)), 2);
  EXPECT_EQ(WaitsOf(sampler_, Links(1, true)), 2);
  EXPECT_EQ(WaitsOf(sampler_, Links(1, true), Placement::kPinned), 1);
  EXPECT_EQ(WaitsOf(sampler_, Links(1, true), Placement::kHost), 1);
}

TEST_F(GpuLinksTest, TheHostDrawsTheOtherKindsAndSendsWhatDescribesThem) {
  const Sampler timed = Sampler::Neighbors(
      graph_, {.fanouts = {{3}},
               .time = {.edge_times = {Of(RandomInts(random_, 6000, 20))}}});
  LinkGroup given{src_, dst_};
  given.negatives = Array::Copy(RandomInts(random_, 48 * 3, 300), 3);
  const LinkGroup events{src_, dst_, 0, Of(RandomInts(random_, 48, 20))};
  const std::vector<std::pair<Sampler, SeedSource>> cases{
      {sampler_, SeedSource::Links(graph_, {given}, {.shared = 5})},
      {timed, SeedSource::Links(graph_, {events},
                                {.amount = 3,
                                 .undirected = true,
                                 .historical = 0.5,
                                 .appeared = true})},
      {sampler_,
       SeedSource::Links(graph_, {{src_, dst_}},
                         {.amount = 2, .in_batch = true, .hard = {1, 2, 9}})}};
  for (const auto& [sampler, links] : cases) {
    EXPECT_EQ(WaitsOf(sampler, links), 1);
    const auto extras_on = [&, &sampler = sampler,
                            &links = links](Device device) {
      const LinkExtras extras = Loader(sampler, links, {}, {.device = device})
                                    .Get(0, 0)
                                    .link_extras.at(0);
      std::vector<std::byte> bytes;
      for (const Array& array :
           {extras.historical, extras.hard, extras.shared_index,
            extras.shared_is_positive, extras.shared_log_q}) {
        if (!array) continue;
        EXPECT_TRUE(array.device() == device);
        const Array host = array.ToHost(consumer_);
        bytes.insert(bytes.end(), host.data(),
                     host.data() + host.shape().bytes());
      }
      return bytes;
    };
    EXPECT_GE(extras_on(Device()).size(), 48U * 3);
    EXPECT_TRUE(extras_on(device_) == extras_on(Device()));
  }
}

TEST_F(GpuLinksTest, FewLinksAmongManyNodesAreAvoidedToo) {
  std::vector<double> weights(5000);
  weights[1] = weights[2] = weights[3] = 1;
  const Graph graph = Graph::FromEdges(Of({0}), Of({4}), 5000);
  LinkGroup group{Of({0, 0}), Of({3, 1})};
  group.dst_weights = Array::Copy(weights);
  EXPECT_EQ(
      WaitsOf(Sampler::Neighbors(graph, {.fanouts = {{1}}}),
              SeedSource::Links(graph, {group}, {NegativeMode::kTriplet, 9})),
      2);
}

TEST_F(GpuLinksTest, AWarmBatchCostsEightLaunchesMoreAndNoScratch) {
  detail::LoaderState state(Links(1, true),
                            {.batch_size = 8, .device = device_});
  state.Update(sampler_, {});
  const detail::LoaderState::Lease worker(state);
  const Ints positions = state.Order({}).Positions(0);
  int64_t requests = 0;
  for (int nth = 0; nth < 5; ++nth) {
    simulated_.launches = simulated_.replayed_kernels = simulated_.waits = 0;
    requests = worker->stream_context().pool_requests();
    worker->Build(*state.inputs(), state.source(), detail::SpanOf(positions),
                  {}, EdgeLayout::kCoo);
  }
  EXPECT_EQ(simulated_.launches, 14 + 5 + 3);
  EXPECT_EQ(simulated_.replayed_kernels, 14 + 1);
  EXPECT_EQ(simulated_.waits, 2);
  EXPECT_EQ(worker->stream_context().pool_requests(), requests);
}

TEST_F(GpuLinksTest, ExclusionNeedsNoIndexOnTheHost) {
  const Sampler sampler = Sampler::Neighbors(
      graph_, {.fanouts = {{-1}},
               .weights = {Array::Copy(std::vector<float>(6000, 1))}});
  Ints ids(48);
  std::iota(ids.begin(), ids.end(), 0);
  const Loader loader(
      sampler,
      SeedSource::Links(graph_,
                        {{src_, dst_, 0, {}, {{0, src_, dst_, Of(ids)}}}}),
      {}, {.batch_size = 48, .device = device_, .edge_ids = false});
  const Subgraph subgraph = loader.Get(0, 0).subgraph;
  int64_t all = 0;
  const Ints indptr = Read(consumer_, graph_.in_edges().indptr);
  const Ints nodes = Read(consumer_, subgraph.nodes[0].ids);
  for (int64_t i = 0; i < subgraph.nodes[0].per_hop[0]; ++i) {
    all += indptr[nodes[i] + 1] - indptr[nodes[i]];
  }
  EXPECT_EQ(subgraph.edges[0].per_hop[0], all - 48);
  EXPECT_FALSE(sampler.plan()->edges[0].lazy->is_on_host());
}

TEST_F(GpuLinksTest, TheHostDrawsWhereTheLinksDoNotFit) {
  size_t topology = 0;
  {
    const Loader plain(sampler_, Links(0, false), {}, {.device = device_});
    topology = simulated_.used_bytes;
  }
  const size_t capacity = simulated_.capacity.exchange(topology + 3000);
  const Loader loader(sampler_, Links(1, false), {},
                      {.device = device_, .topology = Placement::kDevice});
  EXPECT_EQ(simulated_.used_bytes, topology);
  simulated_.capacity = capacity;
  EXPECT_EQ(
      Flatten(consumer_, loader.Get(0, 0)),
      Flatten(consumer_, Loader(sampler_, Links(1, false), {}, {}).Get(0, 0)));
}

// All pairs of 100 nodes but the last `missing`: too few for rejection to find.
TEST_F(GpuLinksTest, TheHostFindsARareNegativeOrSaysThatThereIsNone) {
  const auto make = [&](int64_t missing) {
    Ints src, dst;
    for (int64_t pair = 0; pair < 100 * 100 - missing; ++pair) {
      src.push_back(pair / 100);
      dst.push_back(pair % 100);
    }
    const Graph graph = Graph::FromEdges(Of(src), Of(dst), 100);
    const Array ends = Of({3, 4});
    return std::pair(
        Sampler::Neighbors(graph, {.fanouts = {{99}}}),
        SeedSource::Links(graph, {{ends, ends, 0, {}, {{0, ends, ends}}}},
                          {.amount = 2}));
  };
  const auto [sampler, links] = make(1);
  EXPECT_EQ(WaitsOf(sampler, links), 2);
  const auto [full, hopeless] = make(0);
  const Loader loader(full, hopeless, {}, {.device = device_});
  EXPECT_THAT(
      [&] { loader.Get(0, 0); },
      ThrowsMessage<std::invalid_argument>(HasSubstr("there is no negative")));
}

}  // namespace
}  // namespace graph::testing
