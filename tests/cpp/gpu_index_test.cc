// What a GPU builds once, on the simulated one: indexes, and a graph's rows.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "random_case.h"
#include "sampling/gpu_edges.h"
#include "sampling/lazy_index.h"

namespace graph::testing {
namespace {

class GpuIndexTest : public ::testing::Test {
 protected:
  static constexpr int64_t kNodes = 60, kEdges = 900;

  // Rows run from empty to hubs.
  Graph UnevenGraph() {
    Ints dst = RandomInts(random_, kEdges, kNodes);
    for (int64_t& v : dst) v = (v * v * v / kNodes / kNodes * 7 + 3) % kNodes;
    return Graph::FromEdges(Of(RandomInts(random_, kEdges, kNodes)), Of(dst),
                            kNodes);
  }

  // A third of them are `corners`, and the rest have any digits.
  template <typename T>
  Array Mixed(int64_t count, const std::vector<T>& corners) {
    std::vector<T> values(count);
    for (T& value : values) {
      value = random_() % 3 == 0
                  ? corners[random_() % corners.size()]
                  : static_cast<T>(static_cast<double>(random_() % 9973) / 97);
    }
    return Array::Copy(values);
  }

  template <typename T>
  using Limits = std::numeric_limits<T>;

  std::vector<Array> EveryKindOfWeights() {
    return {{},
            Mixed<uint8_t>(kEdges, {0}),
            Mixed<float>(kEdges, {0, -0.0F, Limits<float>::denorm_min()}),
            Mixed<double>(kEdges, {0, 1e-300, 0.1}),
            Mixed<double>(kEdges, {Limits<double>::max(), 5e-324})};
  }

  std::vector<TimeOptions> EveryKindOfTimes() {
    return {{},
            {.node_times = {Mixed<int32_t>(kNodes, {-5})}},
            {.node_times = {Mixed<float>(kNodes, {-0.0F, 0, INFINITY})}},
            {.edge_times = {Mixed<int32_t>(kEdges, {INT32_MIN, INT32_MAX})}},
            {.edge_times = {Mixed<int64_t>(kEdges, {INT64_MIN, INT64_MAX})}},
            {.edge_times = {Mixed<double>(kEdges, {-INFINITY, -1.5, 0})}}};
  }

  Sampler Indexed() const {
    return Sampler::Neighbors(graph_, {.fanouts = {{3}, {2}},
                                       .weights = {weights_},
                                       .time = {.edge_times = {times_}}});
  }

  Loader Load(const Sampler& sampler, LoaderOptions options = {}) const {
    options.batch_size = kNodes;
    return {sampler, seeds_, {}, options};
  }
  std::vector<Ints> First(const Loader& loader) {
    return Flatten(gpu_, loader.Get(0, 0));
  }
  static bool IsOnHost(const Sampler& sampler) {
    return sampler.plan()->edges[0].lazy->is_on_host();
  }

  const CheckedScope unchecked_{false};
  SimulatedGpu simulated_;
  const Device device_ = simulated_.device();
  Context gpu_{device_};
  Random random_{11};
  Graph graph_ = UnevenGraph();
  Array weights_ = Mixed<float>(kEdges, {0});
  Array times_ = Of(RandomInts(random_, kEdges, 50));
  SeedSource seeds_ =
      SeedSource::Nodes(graph_, {{Of(RandomInts(random_, kNodes, kNodes)), 0,
                                  Of(RandomInts(random_, kNodes, 70))}});
};

TEST_F(GpuIndexTest, HasTheHostsBitsInPiecesOfAnySize) {
  int64_t turn = 0;
  for (const Array& weights : EveryKindOfWeights()) {
    for (const TimeOptions& time : EveryKindOfTimes()) {
      const detail::Plan plan =
          detail::PlanNeighbors(graph_, {.weights = {weights}, .time = time});
      if (!weights && !plan.temporal) continue;
      detail::IndexSource source = plan.edges[0].lazy->source().value();
      const detail::EdgeIndex expected = detail::BuildOnHost(source);
      ASSERT_EQ(expected.sums.rows(), weights.rows());
      ASSERT_EQ(expected.by_time.rows(), plan.temporal ? kEdges : 0);
      Csr& csr = source.adjacency.csr;
      for (Array* array : {&csr.indptr, &csr.indices, &csr.edge_ids,
                           &source.adjacency.times, &source.weights}) {
        if (*array) *array = array->To(gpu_);
      }
      const Ints pieces{1, 7, 100, detail::kIndexPiece};
      const detail::EdgeIndex actual = detail::BuildOnGpu(
          gpu_.stream_context(), source, detail::View(graph_.in_edges().indptr),
          pieces[turn++ % 4]);
      EXPECT_EQ(Read(gpu_, actual.by_time), Read(gpu_, expected.by_time));
      EXPECT_EQ(Read(gpu_, actual.sums), Read(gpu_, expected.sums));
    }
  }
}

TEST_F(GpuIndexTest, IsBuiltOnTheHostOnlyForThoseWhoReadItThere) {
  const auto expected = First(Load(Indexed()));
  for (const Placement topology :
       {Placement::kDevice, Placement::kPinned, Placement::kHost}) {
    const Sampler sampler = Indexed();
    EXPECT_EQ(First(Load(sampler, {.device = device_, .topology = topology})),
              expected);
    EXPECT_EQ(IsOnHost(sampler), topology != Placement::kDevice);
    EXPECT_EQ(First(Load(sampler)), expected);
    EXPECT_EQ(First(Load(sampler, {.device = device_})), expected);
  }
  const Sampler sampler = Indexed();
  sampler.To(gpu_);
  EXPECT_FALSE(IsOnHost(sampler));
  EXPECT_EQ(simulated_.used_bytes, 0);
}

TEST_F(GpuIndexTest, ReadsEdgeIdsThatTheLoaderLeavesOffTheGpu) {
  EXPECT_EQ(First(Load(Indexed(), {.device = device_, .edge_ids = false})),
            First(Load(Indexed(), {.edge_ids = false})));
}

TEST_F(GpuIndexTest, IsSharedByLoadersAndKeptThroughAnUpdate) {
  const Sampler sampler = Indexed();
  Loader first = Load(sampler, {.device = device_});
  const size_t used = simulated_.used_bytes;
  const int launches = simulated_.launches;
  EXPECT_GT(launches, 0);
  first.Update(sampler, {});
  const Loader second = Load(sampler, {.device = device_});
  EXPECT_EQ(simulated_.used_bytes, used);
  EXPECT_EQ(simulated_.launches, launches);
}

TEST_F(GpuIndexTest, ComesFromTheHostIfOnlyTheResultFits) {
  const LoaderOptions options{.device = device_,
                              .topology = Placement::kDevice};
  size_t needed = 0;
  {
    const Loader roomy = Load(Indexed(), options);
    needed = simulated_.used_bytes;
  }
  const size_t capacity = simulated_.capacity.exchange(needed);
  const Sampler sampler = Indexed();
  const Loader loader = Load(sampler, options);
  EXPECT_TRUE(IsOnHost(sampler));
  simulated_.capacity = capacity;
  EXPECT_EQ(First(loader), First(Load(Indexed())));
}

TEST_F(GpuIndexTest, HasTheWeightsAsTheyWereWhenTheSamplerWasMade) {
  const auto expected = First(Load(Indexed()));
  const Sampler sampler = Indexed();
  for (float& weight : weights_.values<float>()) weight = NAN;
  EXPECT_EQ(First(Load(sampler, {.device = device_})), expected);
  EXPECT_EQ(First(Load(sampler)), expected);
}

TEST_F(GpuIndexTest, ANewSamplerSeesTimesThatWereWrittenInPlace) {
  // So wide a range keeps the times themselves on the GPU.
  times_.values<int64_t>()[0] = INT64_MAX;
  Loader loader = Load(Indexed(), {.device = device_});
  const auto before = First(loader);
  std::ranges::reverse(times_.values<int64_t>());
  loader.Update(Indexed(), {});
  EXPECT_NE(First(Load(Indexed())), before);
  EXPECT_EQ(First(loader), First(Load(Indexed())));
}

TEST_F(GpuIndexTest, ABadWeightIsRefusedAtOnceAndFoundInTheOrderOfTheRows) {
  const Graph graph = Graph::FromEdges(Of({0, 0, 0}), Of({1, 0, 0}), 2);
  NeighborOptions options{
      .weights = {Array::Copy(std::vector<float>{-1, NAN, INFINITY})}};
  const auto make = [&] { Sampler::Neighbors(graph, options); };
  EXPECT_THAT(make,
              ThrowsMessage<std::invalid_argument>(HasSubstr("edge 1 is nan")));
  options.time.edge_times = {Of({0, 9, 8})};
  EXPECT_THAT(make,
              ThrowsMessage<std::invalid_argument>(HasSubstr("edge 2 is inf")));
}

class GpuEdgesTest : public ::testing::Test {
 protected:
  Graph FromGpu(const Ints& counts, std::vector<EdgeList> lists,
                size_t room = size_t{1} << 20) {
    for (EdgeList& list : lists) {
      list.src = list.src.To(gpu_);
      list.dst = list.dst.To(gpu_);
    }
    simulated_.capacity = simulated_.used_bytes + room;
    return detail::GraphFromGpuEdges(gpu_.stream_context(), counts, lists);
  }

  std::vector<Ints> Stored(const Graph& graph) {
    std::vector<Ints> parts;
    for (int type = 0; type < graph.num_edge_types(); ++type) {
      const Csr& csr = graph.in_edges(type);
      parts.push_back({graph.src_type(type), graph.dst_type(type)});
      for (const Array& array : {csr.indptr, csr.indices, csr.edge_ids}) {
        EXPECT_TRUE(array.device().is_cpu());
        parts.push_back(Read(gpu_, array));
        parts.push_back({array ? array.shape().item_bytes() : 0});
      }
    }
    return parts;
  }

  const CheckedScope unchecked_{false};
  SimulatedGpu simulated_;
  Context gpu_{simulated_.device()};
  Random random_{12};
  const Ints counts_{30, 7, 0};
  const std::vector<EdgeList> lists_{
      {Of(RandomInts(random_, 500, 30)), Of(RandomInts(random_, 500, 7)), 0, 1},
      {Array::Copy(std::vector<int32_t>{5, 0, 6}), Of({2, 2, 29}), 1, 0},
      {Of({}), Of({}), 0, 2}};
};

TEST_F(GpuEdgesTest, AreSortedThereIntoTheHostsGraph) {
  EXPECT_EQ(Stored(FromGpu(counts_, lists_)),
            Stored(Graph::FromEdges(counts_, lists_)));
  // Three checks, and four steps to sort. The empty list needs only offsets.
  EXPECT_EQ(simulated_.launches, 7 + 7 + 1);
}

TEST_F(GpuEdgesTest, AreSortedByTheHostIfTheGpuIsFull) {
  EXPECT_EQ(Stored(FromGpu(counts_, lists_, 1000)),
            Stored(Graph::FromEdges(counts_, lists_)));
}

TEST_F(GpuEdgesTest, GiveTheHostsErrors) {
  EXPECT_THAT(
      [&] {
        FromGpu({3}, {{Of({0, 1}), Of({2, 3}), 0, 0, "likes"}});
      },
      ThrowsMessage<std::out_of_range>(HasSubstr("likes: dst[1] is 3")));
  EXPECT_THAT(
      [&] {
        FromGpu({3}, {{Of({-1}), Of({0})}});
      },
      ThrowsMessage<std::out_of_range>(HasSubstr("src[0] is -1")));
  EXPECT_THAT(
      [&] {
        FromGpu({3}, {{Of({0}), Of({0, 1})}});
      },
      ThrowsMessage<std::invalid_argument>(HasSubstr("dst has 2")));
}

}  // namespace
}  // namespace graph::testing
