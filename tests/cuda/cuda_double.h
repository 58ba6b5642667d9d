// A double of the CUDA runtime and driver calls that the library makes. Its
// GPUs are simulated ones, and it holds each call to CUDA's documented rules.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "simulated_gpu.h"

namespace graph::testing {

/// The process's one CUDA. A test may set and read its fields while no worker
/// runs.
struct CudaDouble {
  static constexpr int kGpus = 3;

  /// Memory that CUDA knows.
  struct Range {
    enum Kind { kDevice, kHostAlloc, kRegistered } kind;
    size_t bytes;
    int gpu;
    std::shared_ptr<Buffer> buffer = nullptr;
    /// What kernels read, where they cannot use the host's address.
    std::byte* alias = nullptr;
    /// False once a free has taken effect.
    std::shared_ptr<bool> alive = std::make_shared<bool>(true);
  };
  struct Capture {
    cudaStream_t stream;
    cudaStreamCaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
  };

  /// Runs the call `name` under the rules that all share: a thread without a
  /// context gets one, a fault stays, and an error becomes the thread's last.
  cudaError_t Call(const char* name, const std::function<cudaError_t()>& body);
  /// Call, for those which a capture forbids unless the thread is relaxed.
  cudaError_t UnsafeCall(const char* name,
                         const std::function<cudaError_t()>& body);
  /// Notes a broken rule, which fails the test even if the caller ignores it.
  cudaError_t Broke(cudaError_t error, const std::string& rule);
  /// The error, if any, of using `stream` on the current GPU.
  cudaError_t CheckStream(cudaStream_t stream);

  /// What cudaGetDevice says on this thread.
  int CurrentGpu() const;
  SimulatedGpu& gpu() { return gpus[CurrentGpu()]; }
  /// The range that holds `address`, or ranges.end().
  std::map<std::byte*, Range>::iterator RangeAt(const void* address);
  /// The registered bytes among `bytes` at `data`; all of them by default.
  size_t RegisteredBytes(const void* data = nullptr, size_t bytes = SIZE_MAX);

  std::recursive_mutex mutex;
  std::array<SimulatedGpu, kGpus> gpus;
  std::array<bool, kGpus> has_context{};
  std::map<cudaStream_t, int> streams;
  std::map<std::byte*, Range> ranges;
  int live_handles = 0;  ///< Of events and graphs.
  std::map<std::string, int> calls;
  std::vector<std::string> broken_rules;

  /// What a test arranges.
  struct Setup {
    std::optional<Capture> capture;
    std::map<std::string, cudaError_t> next_failure;
    /// As after a kernel's fault: every later call returns it.
    cudaError_t fault = cudaSuccess;
    bool kernels_use_host_addresses = true;
    bool registers_read_only = true;
  } setup;
};

CudaDouble& Cuda();

}  // namespace graph::testing
