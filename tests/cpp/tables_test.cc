// Ragged tables and distinct rows, on the CPU and on the simulated GPU.
#include <map>
#include <numeric>

#include "array/distinct.h"
#include "array/ragged.h"
#include "support.h"

namespace graph::testing {
namespace {

// Offsets of rows that are mostly short, with empty ones and a long one.
Ints RandomOffsets(Random& random, int64_t rows) {
  Ints offsets{0};
  for (const int64_t length : RandomInts(random, rows, 4)) {
    offsets.push_back(offsets.back() + (offsets.size() == 2 ? 300 : length));
  }
  return offsets;
}

// The items, of `width` numbers each, and the offsets of the rows `index`.
std::vector<Ints> RowsByHand(const Ints& items, int64_t width,
                             const Ints& offsets, const Ints& index) {
  Ints taken;
  Ints bounds{0};
  for (const int64_t row : index) {
    taken.insert(taken.end(), items.begin() + offsets[row] * width,
                 items.begin() + offsets[row + 1] * width);
    bounds.push_back(std::ssize(taken) / width);
  }
  return {taken, bounds};
}

// The distinct ids, and the place among them of each of `ids`.
std::vector<Ints> DistinctByHand(const Ints& ids) {
  std::map<int64_t, int64_t> places;
  Ints distinct;
  Ints inverse;
  for (const int64_t id : ids) {
    if (places.emplace(id, distinct.size()).second) distinct.push_back(id);
    inverse.push_back(places[id]);
  }
  return {distinct, inverse};
}

class TablesTest : public ::testing::Test {
 protected:
  SimulatedGpu gpu_;
  Stream stream_ = gpu_.NewStream();
  Context on_cpu_, on_gpu_{gpu_.device(), stream_};
  Random random_{16};
};

TEST_F(TablesTest, DistinctIdsComeInOrderOfFirstAppearance) {
  const std::vector<Ints> vectors{{},
                                  {7},
                                  {5, 3, 5, 0, 3},
                                  RandomInts(random_, 5000, 3),
                                  RandomInts(random_, 5000, 2000),
                                  RandomInts(random_, 3000, INT64_MAX)};
  for (Context* context : {&on_cpu_, &on_gpu_}) {
    std::vector<Array> arrays;
    for (const Ints& ids : vectors) arrays.push_back(Of(ids).To(*context));
    const auto found = detail::FindDistinct(context->stream_context(), arrays);
    for (size_t n = 0; n < vectors.size(); ++n) {
      const std::vector<Ints> parts{Read(*context, found[n].ids),
                                    Read(*context, found[n].inverse)};
      EXPECT_EQ(parts, DistinctByHand(vectors[n]));
    }
  }
}

TEST_F(TablesTest, RaggedRowsAreThoseOfTheIndex) {
  const Ints offsets = RandomOffsets(random_, 50);
  const std::vector<Ints> indexes{{}, {1, 1}, RandomInts(random_, 700, 50)};
  for (Context* context : {&on_cpu_, &on_gpu_}) {
    for (const int64_t width : {1, 3}) {
      const Ints items = RandomInts(random_, offsets.back() * width, 1000);
      const detail::Ragged table{Array::Copy(items, width).To(*context),
                                 Of(offsets).To(*context)};
      std::vector<detail::RaggedJob> jobs;
      for (const Ints& index : indexes) {
        jobs.push_back({table, Of(index).To(*context)});
      }
      const auto rows = detail::GatherRagged(context->stream_context(), jobs);
      for (size_t n = 0; n < indexes.size(); ++n) {
        const std::vector<Ints> parts{Read(*context, rows[n].values),
                                      Read(*context, rows[n].offsets)};
        EXPECT_EQ(parts, RowsByHand(items, width, offsets, indexes[n]));
      }
    }
  }
}

class TableLoaderTest : public TablesTest {
 protected:
  static constexpr int64_t kNodes = 100, kEdges = 900;

  Loader Make(LoaderOptions options, Placement tables = Placement::kAuto) {
    options.batch_size = 8;
    for (Feature& feature : features_) feature.placement = tables;
    return {sampler_, seeds_, features_, options};
  }

  void ExpectRows(const Batch& batch, bool distinct) {
    Context& context = batch.features[0].device().is_cpu() ? on_cpu_ : on_gpu_;
    const auto read = [&](const Array& array) { return Read(context, array); };
    Ints nodes = read(batch.subgraph.nodes[0].ids);
    if (distinct) {
      const std::vector<Ints> expected = DistinctByHand(nodes);
      ASSERT_LT(expected[0].size(), nodes.size());
      EXPECT_EQ(read(batch.distinct_ids[0]), nodes = expected[0]);
      EXPECT_EQ(read(batch.inverse[0]), expected[1]);
    }
    EXPECT_EQ(read(batch.features[0]), nodes);
    for (const int n : {1, 2}) {
      const Feature& given = features_[n];
      const Ints index = n == 1 ? nodes : read(batch.subgraph.edges[0].ids);
      const std::vector<Ints> parts{read(batch.features[n]),
                                    read(batch.feature_offsets[n])};
      EXPECT_EQ(parts, RowsByHand(Read(on_cpu_, given.table), 1,
                                  Read(on_cpu_, given.offsets), index));
    }
  }

  Feature RaggedFeature(int64_t rows) {
    const Ints offsets = RandomOffsets(random_, rows);
    return {.table = Of(RandomInts(random_, offsets.back(), 1000)),
            .on_edges = rows == kEdges,
            .offsets = Of(offsets)};
  }

  static Feature OwnIds() {
    Ints ids(kNodes);
    std::iota(ids.begin(), ids.end(), 0);
    return {Of(ids)};
  }

  Graph graph_ = RandomGraph(random_, kNodes, kEdges);
  Sampler sampler_ =
      Sampler::Neighbors(graph_, {.fanouts = {{4}, {3}}, .disjoint = true});
  SeedSource seeds_ =
      SeedSource::Nodes(graph_, {{Of(RandomInts(random_, 32, kNodes))}});
  std::vector<Feature> features_{OwnIds(), RaggedFeature(kNodes),
                                 RaggedFeature(kEdges)};
};

TEST_F(TableLoaderTest, EveryPlacementGivesTheRows) {
  using enum Placement;
  for (const bool distinct : {false, true}) {
    ExpectRows(Make({.distinct = distinct}).Get(0, 1), distinct);
    for (const auto& [topology, tables] :
         {std::pair(kDevice, kDevice), std::pair(kPinned, kPinned),
          std::pair(kHost, kDevice), std::pair(kHost, kHost)}) {
      const Loader loader = Make({.num_workers = 1,
                                  .device = gpu_.device(),
                                  .topology = topology,
                                  .cache_bytes = 2000,
                                  .distinct = distinct},
                                 tables);
      Epoch epoch = loader.Begin({}, stream_);
      while (const auto batch = epoch.Next(stream_)) {
        ExpectRows(*batch, distinct);
      }
    }
  }
}

TEST_F(TableLoaderTest, DistinctRowsAndAllRaggedTablesCostOneWaitEach) {
  const CheckedScope unchecked(false);
  const auto waits = [&](bool distinct) {
    const Loader loader = Make({.device = gpu_.device(), .distinct = distinct});
    Epoch epoch = loader.Begin({}, stream_);
    epoch.Next(stream_);
    const int before = gpu_.waits;
    epoch.Next(stream_);
    return gpu_.waits - before;
  };
  EXPECT_EQ(waits(false), 2);
  EXPECT_EQ(waits(true), 3);
  features_.resize(1);
  EXPECT_EQ(waits(false), 1);
}

TEST_F(TableLoaderTest, BadOffsetsAndOptionsAreRefused) {
  const auto refused = [&](LoaderOptions options, const char* reason) {
    EXPECT_THAT([&] { Make(options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(reason)));
  };
  refused({.pad = true}, "ragged");
  features_[1].widen = Encoding::kUInt8;
  refused({}, "ragged");
  features_[1].widen = {};
  features_[1].offsets.values<int64_t>()[5] = -1;
  refused({}, "must rise");
  features_[1].offsets = Of({0, 1});
  refused({}, "give 101");
  features_.resize(1);
  refused({.pad = true, .distinct = true}, "distinct");
}

}  // namespace
}  // namespace graph::testing
