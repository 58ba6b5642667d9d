#pragma once

#include <cuda_runtime_api.h>

#include "runtime/check.h"

namespace graph::detail {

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

/// Makes a GPU current for a scope. A failure shows in the call that follows.
class DeviceScope {
 public:
  explicit DeviceScope(int index) {
    cudaGetDevice(&previous_);
    if (previous_ == index) {
      previous_ = -1;
    } else {
      cudaSetDevice(index);
    }
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ >= 0 && IsInUse(previous_)) cudaSetDevice(previous_);
  }

 private:
  // A new thread reports GPU 0 as current, and since CUDA 12 cudaSetDevice
  // creates a context: going "back" would take memory on a GPU nobody chose.
  static bool IsInUse(int index);

  int previous_ = -1;
};

}  // namespace graph::detail
