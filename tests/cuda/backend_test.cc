// Whole loaders on src/runtime/cuda and on the torch adapter.
#include <future>

#include "fixture.h"

namespace graph::testing {
namespace {

constexpr const char* kTorchMessage =
    "torch_exception_get_what_without_backtrace";

// Runs `work` on a thread that has never called CUDA.
void OnNewThread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

TEST_F(CudaTest, EveryPlacementGivesTheCpuBatches) {
  const auto expected = Run(Make({table_}, {}));
  for (const Placement topology :
       {Placement::kDevice, Placement::kPinned, Placement::kHost}) {
    for (const Placement table :
         {Placement::kDevice, Placement::kPinned, Placement::kHost}) {
      if (table == Placement::kHost && topology != table) continue;
      for (const int variant : {0, 1, 2, 3}) {
        Cuda().setup.kernels_use_host_addresses = variant != 0;
        LoaderOptions options = OnGpu(variant / 2 * 2, variant % 2 != 0);
        options.topology = topology;
        options.cache_bytes = kTableBytes / 4;
        const Loader loader = Make(Placed(table_, table), options);
        EXPECT_TRUE(Run(loader) == expected);
        EXPECT_GT(loader.stats().gather_seconds, 0);
      }
    }
  }
}

TEST_F(CudaTest, WarmBatchesAreReplayedAsAGraph) {
  const int before = Cuda().calls["cudaGraphLaunch"];
  EXPECT_TRUE(MatchesCpu(Make({table_}, OnGpu()), table_));
  EXPECT_GT(Cuda().calls["cudaGraphLaunch"], before);
}

TEST_F(CudaTest, CheckedModeFindsNothing) {
  const CheckedScope checked(true);
  EXPECT_TRUE(MatchesCpu(Make(Pinned(table_), OnGpu(1)), table_));
}

TEST_F(CudaTest, ALoaderReturnsAllItsMemory) {
  const size_t before = Cuda().ranges.size();
  Run(Make({table_}, OnGpu(2)));
  EXPECT_EQ(Cuda().ranges.size(), before);
}

TEST_F(CudaTest, TheCallersGpuStaysCurrent) {
  for (const bool torch : {false, true}) {
    for (const int chosen : {0, 2}) {
      OnNewThread([&] {
        if (chosen != 0) cudaSetDevice(chosen);
        Run(Make(Pinned(table_), OnGpu(0, torch)));
        EXPECT_EQ(Torch().CurrentGpu(), chosen);
      });
    }
  }
}

TEST_F(CudaTest, AnyThreadMayDropWhatALoaderMade) {
  std::optional<Loader> loader = Make(Pinned(table_), OnGpu(2));
  std::optional<Epoch> epoch = loader->Begin({}, stream_);
  std::optional<Batch> batch = epoch->Next(stream_);
  auto event = device_.backend().Record(stream_);
  OnNewThread([&] { event.reset(); });
  OnNewThread([&] { batch.reset(); });
  OnNewThread([&] { epoch.reset(); });
  OnNewThread([&] { loader.reset(); });
  EXPECT_FALSE(Cuda().has_context[0]);
}

TEST_F(CudaTest, WorkersLeaveAUsersCaptureWhole) {
  const auto captured =
      static_cast<cudaStream_t>(device_.backend().NewStream());
  for (const bool torch : {false, true}) {
    for (const auto mode :
         {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal}) {
      // The capturing thread also drops the loader, as a collector might.
      Cuda().setup.capture = {captured, mode};
      EXPECT_TRUE(MatchesCpu(Make(Pinned(table_), OnGpu(2, torch)), table_));
      Cuda().setup.capture.reset();
    }
  }
}

TEST_F(CudaTest, ABatchForACapturingStreamIsRefused) {
  const Loader loader = Make(Placed(table_, Placement::kHost), OnGpu());
  Epoch epoch = loader.Begin({}, stream_);
  Cuda().setup.capture = {static_cast<cudaStream_t>(stream_),
                          cudaStreamCaptureModeGlobal};
  const auto refused =
      ThrowsMessage<std::invalid_argument>(HasSubstr("being captured"));
  EXPECT_THAT([&] { loader.Get(0, 0, stream_); }, refused);
  EXPECT_THAT([&] { epoch.Next(stream_); }, refused);
  Cuda().setup.capture.reset();
  EXPECT_TRUE(MatchesCpu(loader, table_));
}

TEST_F(CudaTest, TorchReservesARewrittenTableOnce) {
  const auto reserved = [] {
    size_t total = 0;
    for (const auto& [stream, bytes] : Torch().reserved) total += bytes;
    return total;
  };
  Feature feature = Placed(table_, Placement::kDevice);
  Loader loader = Make(feature, OnGpu(3, true));
  const size_t before = reserved();
  for (int epoch = 0; epoch < 6; ++epoch) {
    loader.Begin({.count = 0}, stream_).Close();  // Reorders the idle workers.
    ++feature.version;
    loader.Update(sampler_, {feature});
  }
  EXPECT_LT(reserved() - before, kTableBytes);
}

class TorchFailureTest : public CudaTest {
 protected:
  void Allocate(size_t bytes, Memory memory = Memory::kDevice) const {
    TorchAllocator()->Allocate({bytes, memory, device_, stream_});
  }
  auto Failing(const char* function, const char* message,
               Memory memory = Memory::kDevice) const {
    Torch().setup.next_failure[function] = message;
    return [=, this] { Allocate(64, memory); };
  }
};

TEST_F(TorchFailureTest, OnlyLackOfMemoryIsOutOfMemory) {
  EXPECT_THROW(Allocate(size_t{1} << 40), OutOfMemory);
  EXPECT_THROW(
      Failing("aoti_torch_empty_strided",
              "DefaultCPUAllocator: can't allocate memory", Memory::kHost)(),
      OutOfMemory);
  for (const char* function :
       {"aoti_torch_create_cuda_stream_guard", "aoti_torch_empty_strided",
        "aoti_torch_get_data_ptr"}) {
    EXPECT_THAT(Failing(function, "device-side assert"),
                ThrowsMessage<std::runtime_error>(HasSubstr("side assert")));
  }
}

TEST_F(TorchFailureTest, WithoutItsMessageTheGpuIsAsked) {
  Torch().setup.missing = {kTorchMessage};
  EXPECT_THROW(Allocate(size_t{1} << 40), OutOfMemory);
  EXPECT_THROW(Failing("aoti_torch_create_cuda_stream_guard", "")(),
               std::runtime_error);
  Cuda().setup.fault = cudaErrorIllegalAddress;
  EXPECT_THAT([&] { Allocate(123'456'789); },
              ThrowsMessage<std::runtime_error>(HasSubstr("illegal memory")));
}

TEST_F(CudaTest, AnOldTorchLeavesPinnedMemoryToUs) {
  Torch().setup.missing = {kTorchMessage, "aoti_torch_empty_strided_pinned"};
  EXPECT_TRUE(MatchesCpu(Make(Placed(table_, Placement::kHost), OnGpu(2, true)),
                         table_));
}

TEST_F(CudaTest, AFailedCallCostsOneBatch) {
  const auto expected = Run(Make({table_}, {}));
  for (const char* call : {"cudaMallocFromPoolAsync", "cudaHostAlloc",
                           "cudaMemcpyAsync", "cudaStreamSynchronize"}) {
    const Loader loader = Make({table_}, OnGpu());
    Epoch epoch = loader.Begin({}, stream_);
    Cuda().setup.next_failure[call] = cudaErrorUnknown;
    EXPECT_THAT([&] { epoch.Next(stream_); },
                ThrowsMessage<std::runtime_error>(HasSubstr(call)));
    Context consumer(device_, stream_);
    EXPECT_EQ(Flatten(consumer, *epoch.Next(stream_)), expected[1]) << call;
  }
}

TEST_F(CudaTest, AFullGpuLeavesTheLoaderUsable) {
  SimulatedGpu& gpu = Cuda().gpus[1];
  const Loader loader = Make({table_}, OnGpu(2));
  const size_t capacity = gpu.capacity.exchange(gpu.used_bytes);
  EXPECT_THROW(Run(loader), OutOfMemory);
  gpu.capacity = capacity;
  EXPECT_TRUE(MatchesCpu(loader, table_));
}

TEST_F(CudaTest, AFaultIsReportedAndNothingCrashes) {
  {
    const Loader loader = Make({table_}, OnGpu());
    Epoch epoch = loader.Begin({}, stream_);
    const auto batch = epoch.Next(stream_);
    Cuda().gpus[1].WaitForAll();
    Cuda().setup.fault = cudaErrorIllegalAddress;
    EXPECT_THAT([&] { epoch.Next(stream_); },
                ThrowsMessage<std::runtime_error>(HasSubstr("illegal memory")));
  }
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  Cuda().live_handles = 0;  // Nothing can be freed after a fault.
}

TEST_F(CudaTest, AGpuThatCannotBeUsedSaysWhy) {
  EXPECT_THAT([] { Device::Cuda(CudaDouble::kGpus); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("are 3 GPUs")));
  Cuda().setup.next_failure["cudaGetDeviceCount"] = cudaErrorInsufficientDriver;
  EXPECT_THAT([] { Device::Cuda(1); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("too old")));
  Cuda().setup.next_failure["cuDevicePrimaryCtxRetain"] = cudaErrorUnknown;
  EXPECT_THAT([] { Device::Cuda(0); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("no context")));
}

// A double that noticed nothing would pass every test above.
TEST_F(CudaTest, TheDoubleNoticesBrokenRules) {
  const auto stream = static_cast<cudaStream_t>(stream_);
  OnNewThread([&] {
    void* pinned = nullptr;
    cudaStreamSynchronize(stream);
    cudaSetDevice(1);
    cudaHostAlloc(&pinned, 8, 0);
    cudaMemcpyAsync(table_.data(), pinned, 8, cudaMemcpyDefault, stream);
    cudaFreeHost(pinned);
    cudaStreamSynchronize(stream);
    cudaFreeHost(pinned);
    Cuda().setup.capture = {nullptr, cudaStreamCaptureModeGlobal};
    cudaHostAlloc(&pinned, 8, 0);
  });
  EXPECT_THAT(std::exchange(Cuda().broken_rules, {}),
              ::testing::ElementsAre(HasSubstr("context on GPU 0"),
                                     HasSubstr("not one of the current GPU"),
                                     HasSubstr("after its memory was freed"),
                                     HasSubstr("no such memory"),
                                     HasSubstr("a capture")));
  Cuda().has_context[0] = false;
}

}  // namespace
}  // namespace graph::testing
