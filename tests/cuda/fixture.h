#pragma once

#include "cuda_double.h"
#include "support.h"
#include "torch_double.h"

namespace graph::testing {

/// Loaders on GPU 1 of the double. No test chooses GPU 0, so a context there
/// is a fault, as are a broken rule and anything left allocated.
class CudaTest : public ::testing::Test {
 protected:
  static constexpr int64_t kNodes = 2000, kEdges = 40'000, kWidth = 50;
  static constexpr int64_t kTableBytes = kNodes * kWidth * 8;

  ~CudaTest() override {
    Cuda().setup = {};
    Torch().setup = {};
    EXPECT_THAT(std::exchange(Cuda().broken_rules, {}), ::testing::IsEmpty());
    EXPECT_FALSE(std::exchange(Cuda().has_context[0], false));
    EXPECT_EQ(Cuda().RegisteredBytes(), 0);
    EXPECT_EQ(std::exchange(Cuda().live_handles, 0), 0);
    EXPECT_EQ(std::exchange(Torch().live_tensors, 0), 0);
  }

  Array NewTable(int64_t rows = kNodes) {
    return Array::Copy(RandomInts(random_, rows * kWidth, 1 << 30), kWidth);
  }

  /// Options for the test's GPU, with its own allocator or with torch's.
  LoaderOptions OnGpu(int workers = 0, bool torch = false) const {
    return {.num_workers = workers,
            .device = device_,
            .allocator = torch ? TorchAllocator() : nullptr};
  }

  Loader Make(const Feature& feature, LoaderOptions options) const {
    options.batch_size = 8;
    options.shuffle = true;
    return {sampler_, seeds_, {feature}, options};
  }

  std::vector<std::vector<Ints>> Run(const Loader& loader) const {
    Context consumer(device_, stream_);
    std::vector<std::vector<Ints>> batches;
    Epoch epoch = loader.Begin({}, stream_);
    while (const auto batch = epoch.Next(stream_)) {
      batches.push_back(Flatten(consumer, *batch));
    }
    return batches;
  }

  bool MatchesCpu(const Loader& loader, const Array& table) const {
    return Run(loader) == Run(Make({table}, {}));
  }

  static Feature Placed(const Array& table, Placement placement) {
    return {.table = table, .placement = placement};
  }
  static Feature Pinned(const Array& table) {
    return Placed(table, Placement::kPinned);
  }

  const CheckedScope unchecked_{false};
  const Device device_ = Device::Cuda(1);
  Stream stream_ = device_.backend().NewStream();
  Random random_{6};
  Graph graph_ = RandomGraph(random_, kNodes, kEdges);
  Sampler sampler_ = Sampler::Neighbors(graph_, {.fanouts = {{4}, {3}}});
  SeedSource seeds_ =
      SeedSource::Nodes(graph_, {{Of(RandomInts(random_, 44, kNodes))}});
  Array table_ = NewTable();
};

}  // namespace graph::testing
