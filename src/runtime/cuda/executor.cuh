#pragma once

#include "runtime/cuda/status.h"
#include "runtime/executor.h"

namespace graph::detail {

// One call for each thread, so that neighbouring calls' accesses coalesce.
template <typename Kernel>
__global__ void RunEach(int64_t count, Kernel kernel) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += stride) {
    kernel(i);
  }
}

/// See HostExecutor for what each call does.
struct CudaExecutor {
  template <typename Kernel>
  static void ForEach(StreamContext& ctx, const char* name, int64_t count,
                      Kernel kernel) {
    constexpr int64_t kThreads = 256;
    constexpr int64_t kMostBlocks = 1 << 20;
    if (count == 0) return;
    const auto blocks = static_cast<unsigned>(
        std::min((count + kThreads - 1) / kThreads, kMostBlocks));
    const DeviceScope scope(ctx.device().index());
    RunEach<<<blocks, kThreads, 0, static_cast<cudaStream_t>(ctx.stream())>>>(
        count, kernel);
    CheckCuda(cudaGetLastError(), name);
    ctx.EndStage(name);
  }

  static void ExclusiveSum(StreamContext& ctx, Span<int64_t> values);
  static void SortPairs(StreamContext& ctx, Span<int64_t> keys,
                        Span<int64_t> values, int64_t largest);
};

}  // namespace graph::detail
