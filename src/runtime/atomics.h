// Atomics for host and device code alike. They order nothing else.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/check.h"

namespace graph::detail {

GRAPH_HOST_DEVICE inline uint64_t AtomicLoad(const uint64_t* source) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile uint64_t*>(source);
#else
  return __atomic_load_n(source, __ATOMIC_RELAXED);
#endif
}

GRAPH_HOST_DEVICE inline void AtomicStore(uint64_t* target, uint64_t value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile uint64_t*>(target) = value;
#else
  __atomic_store_n(target, value, __ATOMIC_RELAXED);
#endif
}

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

}  // namespace graph::detail
