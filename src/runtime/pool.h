#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "graph/allocator.h"
#include "runtime/fork.h"

namespace graph::detail {

/// Recycles buffers of one kind of memory, since fresh pages cost more than
/// sampling does. A buffer comes back when its last owner drops it, and may
/// outlive the pool. The pool keeps at most eight times its largest request, or
/// 256 MiB if that is more. Thread-safe, and usable in a forked child.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  using Upstream = std::function<std::shared_ptr<Buffer>(size_t bytes)>;

  explicit Pool(Upstream upstream) : upstream_(std::move(upstream)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { Clear(); }

  std::shared_ptr<Buffer> Allocate(size_t bytes);
  /// Frees every idle buffer.
  void Clear();

 private:
  class Loan;
  struct Idle {
    std::shared_ptr<Buffer> buffer;
    uint64_t since = 0;
  };

  std::unique_lock<std::mutex> Lock();
  void MendAfterFork();
  std::shared_ptr<Buffer> TakeIdle(size_t bytes);
  void Return(std::shared_ptr<Buffer> buffer);

  Upstream upstream_;
  std::mutex mutex_;
  std::atomic<int> fork_depth_ = ForkDepth();
  std::multimap<size_t, Idle> idle_;
  size_t idle_bytes_ = 0;
  size_t limit_ = size_t{256} << 20;
  uint64_t clock_ = 0;
};

}  // namespace graph::detail
