// The two calls of CUB that the library makes, with the signatures that they
// have in the oldest CUDA that it accepts.
#pragma once

#include <algorithm>
#include <numeric>

#include "cuda_double.h"

namespace cub {

/// Asks for scratch when given none, and otherwise queues `work`.
inline cudaError_t Queue(void* scratch, size_t& bytes, cudaStream_t stream,
                         std::function<void()> work) {
  auto& cuda = graph::testing::Cuda();
  return cuda.Call("CUB", [&] {
    if (const cudaError_t error = cuda.CheckStream(stream)) return error;
    if (scratch == nullptr) {
      bytes = 700;
    } else {
      cuda.gpu().Enqueue(stream, std::move(work));
    }
    return cudaSuccess;
  });
}

struct DeviceScan {
  /// If set, it is told of each scan, which then does not run.
  static inline std::function<void(const int64_t* first, int count)> spy;

  static cudaError_t ExclusiveSum(void* scratch, size_t& bytes,
                                  const int64_t* in, int64_t* out, int count,
                                  cudaStream_t stream) {
    return Queue(scratch, bytes, stream, [=] {
      if (spy) return spy(in, count);
      int64_t sum = 0;
      for (int i = 0; i < count; ++i) out[i] = std::exchange(sum, sum + in[i]);
    });
  }
};

template <typename T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : buffers{current, alternate} {}
  T* Current() const { return buffers[selector]; }

  T* buffers[2];
  int selector = 0;
};

struct DeviceRadixSort {
  /// Sorts by the low bits alone. Each byte of them is a pass, which swaps the
  /// buffers.
  static cudaError_t SortPairs(void* scratch, size_t& bytes,
                               DoubleBuffer<uint64_t>& keys,
                               DoubleBuffer<int64_t>& values, int64_t count,
                               int /*begin_bit*/, int end_bit,
                               cudaStream_t stream) {
    if (scratch != nullptr)
      keys.selector = values.selector = (end_bit + 7) / 8 % 2;
    return Queue(scratch, bytes, stream, [=] {
      std::vector<std::pair<uint64_t, int64_t>> pairs;
      for (int64_t i = 0; i < count; ++i) {
        pairs.emplace_back(keys.buffers[0][i], values.buffers[0][i]);
      }
      std::ranges::stable_sort(
          pairs, {}, [=](auto pair) { return pair.first << (64 - end_bit); });
      for (int64_t i = 0; i < count; ++i) {
        std::tie(keys.Current()[i], values.Current()[i]) = pairs[i];
      }
    });
  }
};

}  // namespace cub
