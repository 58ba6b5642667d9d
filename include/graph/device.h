#pragma once

#include <string>

namespace graph {
namespace detail {
class Backend;
}

/// A cudaStream_t. Null is the default stream, and is all that a CPU needs.
using Stream = void*;

/// Where memory lives and kernels run. The default is the CPU.
class Device {
 public:
  Device() = default;
  explicit Device(detail::Backend* backend) : backend_(backend) {}

  /// @throws std::invalid_argument if that GPU cannot be used, saying why.
  static Device Cuda(int index = 0);

  bool is_cpu() const { return backend_ == nullptr; }
  /// The GPU's number, or -1 for the CPU.
  int index() const;
  /// "cpu" or, for example, "cuda:0".
  std::string name() const;
  detail::Backend& backend() const;

  bool operator==(const Device&) const = default;

 private:
  detail::Backend* backend_ = nullptr;
};

}  // namespace graph
