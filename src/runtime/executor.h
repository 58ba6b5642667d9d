// The parallel algorithms are written against an executor: ForEach,
// ExclusiveSum, SortPairs, and the atomics below. Its calls only queue work on
// the context's stream. A kernel is a `[=] GRAPH_KERNEL(int64_t i)` lambda,
// whose calls may run in any order and at once.
//
// CudaExecutor is in cuda/executor.cuh. HostExecutor, here, runs the same
// kernels on the CPU and on the device that the tests simulate.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/span.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// Replaces `*target` if it equals `expected`. Returns what it held before.
GRAPH_HOST_DEVICE inline uint64_t AtomicCompareSwap(uint64_t* target,
                                                    uint64_t expected,
                                                    uint64_t desired) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(target), expected,
                   desired);
#else
  __atomic_compare_exchange_n(target, &expected, desired, false,
                              __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

GRAPH_HOST_DEVICE inline void AtomicMin(uint64_t* target, uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicMin(reinterpret_cast<unsigned long long*>(target), value);
#else
  uint64_t seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (value < seen) {
    seen = std::min(AtomicCompareSwap(target, seen, value), seen);
  }
#endif
}

GRAPH_HOST_DEVICE inline void AtomicIncrement(uint64_t* target) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(target), 1ULL);
#else
  __atomic_fetch_add(target, 1, __ATOMIC_RELAXED);
#endif
}

struct HostExecutor {
  template <typename Kernel>
  static void ForEach(StreamContext& ctx, const char* name, int64_t count,
                      Kernel kernel) {
    if (count == 0) return;
    ctx.backend().Launch(ctx.stream(), count,
                         [kernel](int64_t begin, int64_t end) {
                           for (int64_t i = begin; i < end; ++i) kernel(i);
                         });
    ctx.EndStage(name);
  }

  /// Replaces each value with the sum of those before it.
  static void ExclusiveSum(StreamContext& ctx, Span<int64_t> values) {
    ForEach(ctx, "scan", 1, [=](int64_t) {
      int64_t sum = 0;
      for (int64_t& value : values) sum += std::exchange(value, sum);
    });
  }

  /// Sorts non-negative `keys`, none above `largest`, and `values` with them.
  /// Equal keys keep their order.
  static void SortPairs(StreamContext& ctx, Span<int64_t> keys,
                        Span<int64_t> values, int64_t /*largest*/) {
    ForEach(ctx, "sort", 1, [=](int64_t) {
      std::vector<std::pair<int64_t, int64_t>> pairs(keys.size());
      for (int64_t i = 0; i < keys.size(); ++i) pairs[i] = {keys[i], values[i]};
      std::stable_sort(pairs.begin(), pairs.end(),
                       [](auto a, auto b) { return a.first < b.first; });
      for (int64_t i = 0; i < keys.size(); ++i) {
        keys[i] = pairs[i].first;
        values[i] = pairs[i].second;
      }
    });
  }
};

}  // namespace graph::detail
