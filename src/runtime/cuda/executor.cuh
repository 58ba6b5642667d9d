#pragma once

#include <cub/block/block_scan.cuh>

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

// A block is whole warps, so all members of a team get the same item.
template <typename Team, typename Kernel>
struct TeamCall {
  Kernel kernel;

  __device__ void operator()(int64_t i) const {
    kernel(static_cast<int64_t>(static_cast<uint64_t>(i) / Team::kSize),
           Team());
  }
};

template <typename Value>
struct ScanCall {
  PrefixSums sums;
  Value value;
};

// A block for each tile. Left to aim for more than four blocks on a processor,
// ptxas spills registers.
template <typename Value>
__global__ void __launch_bounds__(KernelCall::kThreads, 4)
    RunScan(int64_t, ScanCall<Value> call) {
  constexpr int kThreads = KernelCall::kThreads;
  constexpr int kItems = (1 << PrefixSums::kTileBits) / kThreads;
  using BlockScan = cub::BlockScan<int64_t, kThreads>;
  __shared__ typename BlockScan::TempStorage storage;
  __shared__ bool is_last;
  const PrefixSums& sums = call.sums;

  const int64_t first = (int64_t{blockIdx.x} * kThreads + threadIdx.x) * kItems;
  int64_t values[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    values[i] = first + i < sums.in_tile.size() ? call.value(first + i) : 0;
  }
  int64_t total = 0;
  BlockScan(storage).ExclusiveSum(values, values, total);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (first + i < sums.in_tile.size()) sums.in_tile[first + i] = values[i];
  }

  // Other blocks' totals must be read from memory, not from this one's cache.
  volatile int64_t* tiles = sums.before_tile.data();
  if (threadIdx.x == 0) {
    tiles[blockIdx.x] = total;
    __threadfence();
    auto* finished = reinterpret_cast<unsigned long long*>(sums.finished);
    is_last = atomicAdd(finished, 1ULL) == gridDim.x - 1;
    __threadfence();
    if (is_last) *finished = 0;
  }
  __syncthreads();
  if (!is_last) return;
  int64_t before = 0;
  for (int64_t start = 0; start < gridDim.x; start += kThreads) {
    const int64_t tile = start + threadIdx.x;
    int64_t sum = tile < gridDim.x ? tiles[tile] : 0;
    BlockScan(storage).ExclusiveSum(sum, sum, total);
    if (tile < gridDim.x) tiles[tile] = before + sum;
    before += total;
    __syncthreads();
  }
}

/// See HostExecutor for what each call does.
struct CudaExecutor {
  template <typename Kernel>
  static void ForEach(StreamContext& ctx, const char* name, int64_t count,
                      Kernel kernel) {
    if (count == 0) return;
    ctx.Launch({name, reinterpret_cast<void*>(RunEach<Kernel>), count, kernel});
  }

  template <typename Team, typename Kernel>
  static void ForEachTeam(StreamContext& ctx, const char* name, int64_t count,
                          Kernel kernel) {
    ForEach(ctx, name, count * Team::kSize, TeamCall<Team, Kernel>{kernel});
  }

  template <typename Value>
  static void Scan(StreamContext& ctx, const char* name, PrefixSums sums,
                   Value value) {
    if (sums.in_tile.empty()) return;
    ctx.Launch({name, reinterpret_cast<void*>(RunScan<Value>),
                sums.before_tile.size() * KernelCall::kThreads,
                ScanCall<Value>{sums, value}});
  }

  static void ExclusiveSum(StreamContext& ctx, Span<int64_t> values);
  static void SortPairs(StreamContext& ctx, Span<int64_t> keys,
                        Span<int64_t> values, int64_t largest);
};

}  // namespace graph::detail
