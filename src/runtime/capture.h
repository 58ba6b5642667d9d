#pragma once

namespace graph::detail {

/// Lets this thread allocate and wait, for a scope, while the user captures a
/// CUDA graph. CUDA otherwise refuses such calls, on any thread, and abandons
/// the capture. It is safe since the captured stream never depends on them.
/// CUDA must have been started by Device::Cuda.
class RelaxedCapture {
 public:
  RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  // NOLINTNEXTLINE(performance-trivially-destructible): only without CUDA.
  ~RelaxedCapture();

 private:
  [[maybe_unused]] int previous_ = 0;
};

}  // namespace graph::detail
