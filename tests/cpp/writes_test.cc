// A copy or a cache on the GPU takes the rows that were written, and no more.
#include "support.h"

namespace graph::testing {
namespace {

class WritesTest : public ::testing::TestWithParam<Placement> {
 protected:
  static constexpr int64_t kNodes = 1000, kWidth = 20;

  // One batch has every row. Of a pinned table, half are cached.
  Loader Make() {
    return {sampler_,
            seeds_,
            {feature_},
            {.device = gpu_.device(),

             .cache_bytes = kNodes * (4 + kWidth * 4)}};
  }

  Ints Gathered(const Loader& loader) {
    return Read(consumer_, loader.Get(0, 0).features[0]);
  }
  Ints Table() { return Read(consumer_, feature_.table); }

  void Write(const Ints& rows) {
    for (const int64_t row : rows) {
      feature_.table.values<int64_t>()[row * kWidth + random_() % kWidth] += 1;
    }
    feature_.writes.push_back({feature_.version++, Of(rows)});
  }

  static Ints Every() {
    Ints nodes(kNodes);
    std::iota(nodes.begin(), nodes.end(), 0);
    return nodes;
  }

  const CheckedScope unchecked_{false};
  SimulatedGpu gpu_;
  Context consumer_{gpu_.device()};
  Random random_{2};
  Graph graph_ = RandomGraph(random_, kNodes, 3000);
  Sampler sampler_ = Sampler::Neighbors(graph_, {.fanouts = {{1}}});
  SeedSource seeds_ = SeedSource::Nodes(graph_, {{Of(Every())}});
  Feature feature_{
      .table = Array::Copy(RandomInts(random_, kNodes* kWidth, 99), kWidth),
      .placement = GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, WritesTest,
                         ::testing::Values(Placement::kDevice,
                                           Placement::kPinned));

TEST_P(WritesTest, LoadersCatchUpFromAnyVersion) {
  std::vector<Loader> loaders{Make(), Make(), Make()};
  for (int step = 0; step < 60; ++step) {
    Write(RandomInts(random_, step % 7 * 5, kNodes));
    if (feature_.writes.size() > 3)
      feature_.writes.erase(feature_.writes.begin());
    if (step % 13 == 0) feature_.writes.clear();
    Loader& loader = loaders[random_() % loaders.size()];
    loader.Update(sampler_, {feature_});
    ASSERT_TRUE(Gathered(loader) == Table()) << step;
  }
}

// A change that nobody is told of shows which rows have crossed to the GPU.
TEST_P(WritesTest, OnlyTheWrittenRowsCross) {
  Loader loader = Make();
  for (int64_t& value : feature_.table.values<int64_t>()) value = -1;
  Ints even = Every();
  std::erase_if(even, [](int64_t row) { return row % 2 != 0; });
  feature_.writes = {{feature_.version++, Of(even)}};
  loader.Update(sampler_, {feature_});
  const Ints rows = Gathered(loader);
  int64_t kept = 0;
  for (int64_t row = 0; row < kNodes; ++row) {
    EXPECT_TRUE(row % 2 != 0 || rows[row * kWidth] == -1);
    kept += rows[row * kWidth] != -1;
  }
  EXPECT_GE(kept, GetParam() == Placement::kDevice ? kNodes / 2 : kNodes / 5);
}

TEST_P(WritesTest, ARowOutsideTheTableIsRefused) {
  Loader loader = Make();
  feature_.writes = {{feature_.version++, Of({kNodes})}};
  EXPECT_THROW(loader.Update(sampler_, {feature_}), std::out_of_range);
  feature_.writes.clear();
  loader.Update(sampler_, {feature_});
  EXPECT_TRUE(Gathered(loader) == Table());
}

}  // namespace
}  // namespace graph::testing
