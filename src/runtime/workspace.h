#pragma once

#include <memory>
#include <vector>

#include "runtime/backend.h"

namespace graph::detail {

/// Scratch that batches take in turn. They ask for the same sizes in the same
/// order, so the nth request of each gets the same buffer, from no allocator.
class Workspace {
 public:
  void Rewind() { next_ = 0; }

  template <typename Allocate>
  std::shared_ptr<Buffer> Take(size_t bytes, Allocate allocate) {
    constexpr size_t kTrifle = size_t{1} << 20;
    if (next_ == buffers_.size()) buffers_.emplace_back();
    std::shared_ptr<Buffer>& buffer = buffers_[next_++];
    // Queued work that still reads staging memory holds it too.
    if (buffer.use_count() != 1 || buffer->bytes() < bytes ||
        buffer->bytes() > 4 * bytes + kTrifle) {
      buffer.reset();
      buffer = allocate(bytes);
    }
    return buffer;
  }

 private:
  std::vector<std::shared_ptr<Buffer>> buffers_;
  size_t next_ = 0;
};

/// Kernels that have been put off, in the hope of launching them as one.
class DeferredKernels {
 public:
  bool empty() const { return calls_.empty(); }
  void Add(KernelCall call) { calls_.push_back(std::move(call)); }

  void LaunchEach(Backend& backend, Stream stream);
  /// As one chain, if the last call of this had the same functions.
  void LaunchTogether(Backend& backend, Stream stream);

 private:
  std::vector<KernelCall> calls_;
  std::vector<void*> functions_;
  std::unique_ptr<KernelChain> chain_;
};

}  // namespace graph::detail
