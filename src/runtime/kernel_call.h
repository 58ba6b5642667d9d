#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace graph::detail {

/// A launch as plain data, so that it can be put off and replayed.
struct KernelCall {
  /// What `function` is on every device but CUDA's: it makes some of the calls.
  using OnHost = void (*)(const void* kernel, int64_t begin, int64_t end);
  /// The threads of a CUDA block.
  static constexpr int kThreads = 256;

  template <typename Kernel>
  KernelCall(const char* name, void* function, int64_t count,
             const Kernel& kernel)
      : name(name),
        function(function),
        count(count),
        kernel(reinterpret_cast<const std::byte*>(&kernel),
               reinterpret_cast<const std::byte*>(&kernel + 1)) {}

  const char* name;
  /// For CUDA, a __global__ function of `count` and `kernel`.
  void* function;
  /// The number of calls, or of CUDA's threads. It is positive.
  int64_t count;
  std::vector<std::byte> kernel;
};

/// A chain of kernels that is launched as one: a CUDA graph.
class KernelChain {
 public:
  virtual ~KernelChain() = default;

  /// Queues `calls`, whose functions are those that the chain was made with.
  virtual void Replay(void* stream, const std::vector<KernelCall>& calls) = 0;
};

}  // namespace graph::detail
