#pragma once

#include <cuda_runtime_api.h>

#include "runtime/capture.h"
#include "runtime/check.h"

namespace graph::detail {

inline constexpr int kMostGpus = 64;

/// Throws if `status` is a failure of `action`.
inline void CheckCuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  if (status == cudaErrorMemoryAllocation) {
    Fail<OutOfMemory>("CUDA ran out of memory in ", action,
                      "; lower batch_size, the fan-outs or prefetch, or place "
                      "a table 'pinned'");
  }
  Fail<std::runtime_error>("CUDA failed in ", action, ": ",
                           cudaGetErrorString(status));
}

/// Encloses every call to CUDA. It makes a GPU current and relaxes capture, and
/// leaves the thread as it was. A failure shows in the call that follows.
class DeviceScope {
 public:
  /// Comes before the first scope of a GPU. @throws std::invalid_argument
  static void Open(int index);

  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  RelaxedCapture relaxed_;
  bool pushed_;
};

}  // namespace graph::detail
