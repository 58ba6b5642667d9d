// The loader on the simulated GPU: placements, the cache, streams and waits.
#include "loader/loader_state.h"
#include "support.h"

namespace graph::testing {
namespace {

class PlacementTest : public ::testing::Test {
 protected:
  static constexpr int64_t kNodes = 2000, kEdges = 40'000, kWidth = 50;
  static constexpr int64_t kTableBytes = kNodes * kWidth * 8;

  // Sources are skewed, so that some rows are hot.
  Graph SkewedGraph() {
    Ints src = RandomInts(random_, kEdges, kNodes);
    for (int64_t& u : src) u = kNodes - 1 - u * u / kNodes * u / kNodes;
    return Graph::FromEdges(Of(src), Of(RandomInts(random_, kEdges, kNodes)),
                            kNodes);
  }

  Loader Make(LoaderOptions options, Placement tables = Placement::kAuto) {
    options.batch_size = 8;
    options.shuffle = true;
    for (Feature& feature : features_) feature.placement = tables;
    return {sampler_, seeds_, features_, options};
  }

  std::vector<std::vector<Ints>> Run(const Loader& loader) {
    std::vector<std::vector<Ints>> batches;
    Epoch epoch = loader.Begin({.epoch = 2}, stream_);
    while (const auto batch = epoch.Next(stream_)) {
      batches.push_back(Flatten(consumer_, *batch));
    }
    return batches;
  }

  bool MatchesCpu(const Loader& loader) { return Run(loader) == Run(Make({})); }

  const CheckedScope unchecked_{false};
  SimulatedGpu gpu_;
  const Device device_ = gpu_.device();
  Stream stream_ = gpu_.NewStream();
  Context consumer_{device_, stream_};
  Random random_{6};
  Graph graph_ = SkewedGraph();
  Sampler sampler_ = Sampler::Neighbors(graph_, {.fanouts = {{4}, {3}}});
  SeedSource seeds_ =
      SeedSource::Nodes(graph_, {{Of(RandomInts(random_, 44, kNodes))}});
  std::vector<Feature> features_{
      {Array::Copy(RandomInts(random_, kNodes* kWidth, 1 << 30), kWidth)},
      {Of(RandomInts(random_, kNodes, 7))},
      {Of(RandomInts(random_, kEdges, 99)), 0, true}};
};

constexpr std::pair<Placement, Placement> kPlacements[] = {
    {Placement::kDevice, Placement::kDevice},
    {Placement::kDevice, Placement::kPinned},
    {Placement::kPinned, Placement::kDevice},
    {Placement::kPinned, Placement::kPinned},
    {Placement::kHost, Placement::kDevice},
    {Placement::kHost, Placement::kPinned},
    {Placement::kHost, Placement::kHost}};

TEST_F(PlacementTest, EveryPlacementGivesTheCpuBatches) {
  const auto expected = Run(Make({}));
  ASSERT_EQ(expected.size(), 6);
  for (const auto& [topology, tables] : kPlacements) {
    for (const int workers : {0, 2}) {
      const Loader loader = Make({.num_workers = workers,
                                  .device = device_,
                                  .topology = topology,
                                  .cache_bytes = kTableBytes / 4},
                                 tables);
      EXPECT_EQ(loader.placements().topology, topology);
      EXPECT_EQ(loader.placements().features[0], tables);
      EXPECT_TRUE(Run(loader) == expected);
      EXPECT_EQ(Flatten(consumer_, loader.Get(2, 3, stream_)), expected[3]);
    }
  }
  EXPECT_EQ(gpu_.used_bytes, 0);
}

// The CPU widens in vectors and the GPU one number at a time.
TEST_F(PlacementTest, EveryPlacementWidensToTheSameBits) {
  const Array bytes =
      Array::Copy(RandomInts(random_, kNodes * 9, INT64_MAX), 9);
  features_.clear();
  for (int code = 0; code <= static_cast<int>(Encoding::kUInt8); ++code) {
    features_.push_back({.table = bytes, .widen = static_cast<Encoding>(code)});
  }
  const auto bits = [&](const Loader& loader) {
    std::vector<std::vector<uint32_t>> all;
    for (const Array& rows : loader.Get(0, 1, stream_).features) {
      EXPECT_EQ(rows.dtype(), DType::kFloat32);
      const Array host = rows.ToHost(consumer_);
      const auto words = detail::View<uint32_t>(host);
      all.emplace_back(words.begin(), words.end());
    }
    return all;
  };
  const auto expected = bits(Make({}));
  ASSERT_GT(expected[0].size(), 1000);
  for (const auto& [topology, tables] : kPlacements) {
    EXPECT_TRUE(expected == bits(Make({.device = device_,
                                       .topology = topology,
                                       .cache_bytes = 20'000},
                                      tables)));
  }
  features_ = {{.table = Array::Copy(std::vector<uint8_t>(kNodes)),
                .widen = Encoding::kFloat16}};
  EXPECT_THAT([&] { Make({}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("even count")));
}

TEST_F(PlacementTest, EdgeIdsThatNobodyReadsStayOffTheGpu) {
  features_.pop_back();
  Batch expected = Make({}).Get(0, 1);
  expected.subgraph.edges[0].ids = {};
  for (const auto& [topology, tables] : kPlacements) {
    const Loader loader = Make(
        {.device = device_, .topology = topology, .edge_ids = false}, tables);
    EXPECT_EQ(Flatten(consumer_, loader.Get(0, 1, stream_)),
              Flatten(consumer_, expected));
  }
  const auto used = [&](bool edge_ids) -> int64_t {
    const Loader loader = Make({.device = device_, .edge_ids = edge_ids});
    return gpu_.used_bytes;
  };
  EXPECT_GE(used(true) - used(false), 4 * kEdges);
}

TEST_F(PlacementTest, EveryKindOfSeedGivesTheCpuBatches) {
  sampler_ = Sampler::Neighbors(
      graph_, {.fanouts = {{2}}, .subgraph = SubgraphKind::kInduced});
  const Array src = graph_.Edges().Row(0).Slice(0, 20);
  const Array dst = graph_.Edges().Row(1).Slice(0, 20);
  const LinkGroup links{src, dst, 0, {}, {{0, src, dst}}};
  for (const SeedSource& seeds :
       {SeedSource::Links(graph_, {links}, {.amount = 1.5}),
        SeedSource::Links(graph_, {links}, {NegativeMode::kTriplet, 2}),
        SeedSource::Clusters(graph_, {Of(RandomInts(random_, kNodes, 400))}),
        SeedSource::Saint(graph_, {SaintMode::kNode, 2}),
        SeedSource::Saint(graph_, {SaintMode::kEdge, 2}),
        SeedSource::Saint(graph_, {SaintMode::kWalk, 2})}) {
    seeds_ = seeds;
    const auto expected = Flatten(consumer_, Make({}).Get(0, 1));
    EXPECT_EQ(Flatten(consumer_, Make({.device = device_}).Get(0, 1, stream_)),
              expected);
  }
}

TEST_F(PlacementTest, ABatchWaitsOnceAndNeverForTheWholeGpu) {
  for (const auto& [topology, tables] : kPlacements) {
    const Loader loader = Make({.device = device_,
                                .topology = topology,
                                .cache_bytes = kTableBytes / 4},
                               tables);
    Epoch epoch = loader.Begin({}, stream_);
    for (int64_t i = 0; i < loader.size(); ++i) {
      const int waits = gpu_.waits, launches = gpu_.launches;
      const auto batch = epoch.Next(stream_);
      EXPECT_EQ(gpu_.waits - waits, 1);
      EXPECT_LE(gpu_.launches - launches, 25);
    }
  }
  EXPECT_EQ(gpu_.device_waits, 0);
}

TEST_F(PlacementTest, AWarmBatchIsOneReplayOfSixteenKernelsAndThenOneWait) {
  sampler_ = Sampler::Neighbors(graph_, {.fanouts = {{5}, {4}, {3}}});
  features_.pop_back();
  features_[0].widen = Encoding::kBFloat16;
  for (const EdgeLayout layout : {EdgeLayout::kCoo, EdgeLayout::kCsc}) {
    const Loader cpu = Make({.layout = layout});
    const Loader loader = Make({.device = device_, .layout = layout});
    Run(loader);  // Its short last batch must not undo the warmth.
    Epoch epoch = loader.Begin({.epoch = 3}, stream_);
    for (int64_t i = 0; i < loader.size(); ++i) {
      for (auto* count : {&gpu_.launches, &gpu_.replays, &gpu_.replayed_kernels,
                          &gpu_.waits, &gpu_.events, &gpu_.copies}) {
        *count = 0;
      }
      gpu_.filled_bytes = 0;
      const auto batch = epoch.Next(stream_);
      EXPECT_EQ(gpu_.launches, 16);  // Fourteen, and one for each table.
      EXPECT_EQ(gpu_.replays, 1);
      EXPECT_EQ(gpu_.replayed_kernels, gpu_.launches);
      EXPECT_EQ(gpu_.waits, 1);
      EXPECT_EQ(gpu_.launches_at_wait, gpu_.launches);
      EXPECT_EQ(gpu_.events, 0);
      EXPECT_EQ(gpu_.copies, 3);  // The seeds, their positions, and the counts.
      EXPECT_EQ(gpu_.filled_bytes, 0);
      EXPECT_EQ(Flatten(consumer_, *batch), Flatten(consumer_, cpu.Get(3, i)));
    }
  }
}

TEST_F(PlacementTest, AWarmBatchAllocatesNoScratch) {
  const LoaderOptions options{.batch_size = 8, .device = device_};
  detail::LoaderState state(seeds_, options);
  state.Update(Sampler::Neighbors(graph_, {.fanouts = {{5}, {4}, {3}}}),
               features_);
  const detail::LoaderState::Lease worker(state);
  std::vector<int64_t> requests;
  for (int64_t index = 0; index < 5; ++index) {
    const Ints positions = state.Order({}).Positions(index);
    worker->Build(*state.inputs(), state.source(), detail::SpanOf(positions),
                  {0, 0, index}, EdgeLayout::kCoo);
    requests.push_back(worker->stream_context().pool_requests());
  }
  EXPECT_GT(requests[0], 10);
  EXPECT_EQ(requests[4], requests[2]);
}

TEST_F(PlacementTest, BoundsFarAboveTheCountsAreNotAllocated) {
  sampler_ = Sampler::Neighbors(graph_, {.fanouts = {{2000}}});
  const Loader loader = Make({.device = device_});
  Run(loader);
  const Array ids = loader.Get(0, 0, stream_).subgraph.edges[0].ids;
  EXPECT_EQ(ids.buffer()->bytes(), ids.shape().bytes());
}

TEST_F(PlacementTest, EveryPlacementAggregatesAndPadsAsTheCpuDoes) {
  features_[0].aggregate = {Reduction::kMean, Encoding::kInt8};
  for (const bool pad : {false, true}) {
    const auto expected = Run(Make({.pad = pad}));
    for (const auto& [topology, tables] : kPlacements) {
      const Loader loader = Make({.device = device_,
                                  .topology = topology,
                                  .cache_bytes = kTableBytes / 4,
                                  .pad = pad},
                                 tables);
      EXPECT_TRUE(Run(loader) == expected);
      EXPECT_LE(loader.stats().cache_hits, loader.stats().cache_lookups);
    }
  }
}

TEST_F(PlacementTest, TheGpuNoticesAMissingEventWait) {
  const Loader loader = Make({.device = device_});
  gpu_.ignores_events = true;
  EXPECT_FALSE(MatchesCpu(loader));
}

TEST_F(PlacementTest, TheGpuNoticesAHostRead) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Array ids = Of({1}).To(consumer_);
  EXPECT_DEATH(std::exit(static_cast<int>(detail::View(ids)[0]) - 1), "");
}

TEST_F(PlacementTest, AnEpochStartsAfterTheConsumersWrites) {
  const Array table = features_[1].table.To(consumer_);
  const Loader loader(sampler_, seeds_, {{table}}, {.device = device_});
  detail::FillBytes(consumer_.stream_context(), detail::View(table), 0);
  const Batch batch = *loader.Begin({}, stream_).Next(stream_);
  EXPECT_THAT(Read(consumer_, batch.features[0]), ::testing::Each(0));
}

TEST_F(PlacementTest, ABatchIsNotFreedUnderTheConsumersWork) {
  const Loader loader = Make({.device = device_});
  Epoch epoch = loader.Begin({}, stream_);
  std::optional<Batch> batch = epoch.Next(stream_);
  const Array copy = detail::NewIds(consumer_.stream_context(), "copy",
                                    batch->features[1].rows());
  detail::CopyItems(consumer_.stream_context(),
                    detail::View(batch->features[1]), detail::View(copy));
  batch.reset();
  epoch.Close();
  EXPECT_EQ(Read(consumer_, copy),
            Read(consumer_, Make({}).Get(0, 0).features[1]));
}

TEST_F(PlacementTest, AutoTakesTheFirstPlaceThatFits) {
  EXPECT_EQ(Make({.device = device_}).placements().features[0],
            Placement::kDevice);
  gpu_.capacity = 2 * kTableBytes;
  const Placements tight = Make({.device = device_}).placements();
  EXPECT_EQ(tight.topology, Placement::kDevice);
  EXPECT_EQ(tight.features[0], Placement::kPinned);
  EXPECT_EQ(tight.features[1], Placement::kDevice);
  gpu_.refuses_pinning = true;
  const Loader loader = Make({.device = device_});
  EXPECT_EQ(loader.placements().features[0], Placement::kHost);
  EXPECT_EQ(loader.placements().topology, Placement::kHost);
  EXPECT_TRUE(MatchesCpu(loader));
  EXPECT_THROW(Make({.device = device_}, Placement::kPinned), OutOfMemory);
  EXPECT_THROW(Make({.device = device_, .topology = Placement::kDevice},
                    Placement::kHost),
               std::invalid_argument);
}

TEST_F(PlacementTest, LoadersShareCopiesAndPinnings) {
  const Loader resident = Make({.device = device_});
  const size_t used = gpu_.used_bytes;
  const Loader second = Make({.device = device_});
  EXPECT_EQ(gpu_.used_bytes, used);
  const Loader pinned = Make({.device = device_}, Placement::kPinned);
  const Loader fourth = Make({.device = device_}, Placement::kPinned);
  EXPECT_EQ(gpu_.pinnings, 2);  // The small table is copied.
}

TEST_F(PlacementTest, AFullGpuLeavesTheLoaderUsable) {
  const Loader loader = Make({.num_workers = 2, .device = device_});
  const size_t capacity = gpu_.capacity.exchange(gpu_.used_bytes + 1000);
  EXPECT_THROW(Run(loader), OutOfMemory);
  gpu_.capacity = capacity;
  EXPECT_TRUE(MatchesCpu(loader));
}

TEST_F(PlacementTest, TheCacheKeepsItsBudgetAndCountsItsHits) {
  features_.resize(1);
  const Loader uncached = Make({.device = device_}, Placement::kPinned);
  const size_t topology = gpu_.used_bytes;
  Run(uncached);
  for (const CacheFill fill : {CacheFill::kDegree, CacheFill::kPresample}) {
    const size_t before = gpu_.used_bytes;
    const Loader loader = Make({.device = device_,
                                .cache_bytes = kTableBytes / 10,
                                .cache_fill = fill},
                               Placement::kPinned);
    EXPECT_LE(gpu_.used_bytes - before, kTableBytes / 10 + 512);
    EXPECT_TRUE(MatchesCpu(loader));
    const LoaderStats stats = loader.stats();
    // Twice what a tenth of the rows, chosen blindly, would get.
    EXPECT_GT(stats.cache_hits, stats.cache_lookups / 5);
    EXPECT_LT(stats.cache_hits, stats.cache_lookups);
    EXPECT_EQ(uncached.stats().bytes_moved - stats.bytes_moved,
              stats.cache_hits * kWidth * 8);
    EXPECT_GT(stats.sample_seconds * stats.gather_seconds, 0);
  }
  EXPECT_LT(topology, kTableBytes);
}

TEST_F(PlacementTest, NoStaleRowSurvivesAWriteOrAReplacement) {
  for (const Placement tables : {Placement::kDevice, Placement::kPinned}) {
    Loader loader =
        Make({.device = device_, .cache_bytes = kTableBytes / 2}, tables);
    Run(loader);
    for (Feature& feature : features_) {
      for (int64_t& value : feature.table.values<int64_t>()) ++value;
      ++feature.version;
    }
    loader.Update(sampler_, features_);
    EXPECT_TRUE(MatchesCpu(loader));
    features_[0] = {
        Array::Copy(RandomInts(random_, kNodes * kWidth, 9), kWidth), 0, false,
        tables};
    loader.Update(sampler_, features_);
    EXPECT_TRUE(MatchesCpu(loader));
  }
}

TEST_F(PlacementTest, CheckedModeFindsNothingInAnyPlacement) {
  const CheckedScope checked(true);
  const auto expected = Flatten(consumer_, Make({}).Get(0, 0));
  for (const auto& [topology, tables] : kPlacements) {
    const Loader loader = Make({.device = device_,
                                .topology = topology,
                                .cache_bytes = kTableBytes / 4},
                               tables);
    EXPECT_EQ(Flatten(consumer_, loader.Get(0, 0, stream_)), expected);
  }
}

}  // namespace
}  // namespace graph::testing
