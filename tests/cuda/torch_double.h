// A double of torch's C shim, on the double of CUDA. TorchAllocator() finds it,
// since the tests are linked with their own dlopen and dlsym.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <set>
#include <string>

namespace graph::testing {

struct TorchDouble {
  /// What torch.cuda.current_device() says on this thread.
  int CurrentGpu() const;

  /// The GPU memory that the caching allocator has taken, by stream.
  std::map<cudaStream_t, size_t> reserved;
  int live_tensors = 0;

  /// What a test arranges.
  struct Setup {
    /// The functions that this version of torch lacks.
    std::set<std::string> missing;
    /// By function, the message of the exception in its next call.
    std::map<std::string, std::string> next_failure;
  } setup;
};

TorchDouble& Torch();

}  // namespace graph::testing
