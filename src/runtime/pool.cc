#include "runtime/pool.h"

#include <algorithm>
#include <vector>

#include "graph/error.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace graph::detail {
namespace {

constexpr size_t kLargestRequestsKept = 8;

// Tells AddressSanitizer that only the first `bytes` of `buffer` are in use.
void MarkInUse([[maybe_unused]] const Buffer& buffer,
               [[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  // A GPU's memory has no shadow, and is free only in the order of its stream.
  if (buffer.memory() == Memory::kDevice) return;
  ASAN_UNPOISON_MEMORY_REGION(buffer.data(), bytes);
  ASAN_POISON_MEMORY_REGION(buffer.data() + bytes, buffer.bytes() - bytes);
#endif
}

}  // namespace

class Pool::Loan : public Buffer {
 public:
  Loan(std::shared_ptr<Buffer> whole, size_t bytes, std::weak_ptr<Pool> pool)
      : Buffer(whole->data(), bytes, whole->memory()),
        whole_(std::move(whole)),
        pool_(std::move(pool)) {
    MarkInUse(*whole_, bytes);
  }
  ~Loan() override {
    if (const auto pool = pool_.lock()) {
      pool->Return(std::move(whole_));
    } else {
      MarkInUse(*whole_, whole_->bytes());
    }
  }

 private:
  std::shared_ptr<Buffer> whole_;
  std::weak_ptr<Pool> pool_;
};

std::shared_ptr<Buffer> Pool::Allocate(size_t bytes) {
  auto whole = TakeIdle(bytes);
  if (!whole) {
    try {
      // The headroom lets the next batch, a little larger, use it too.
      whole = upstream_(bytes + bytes / 8);
    } catch (const OutOfMemory&) {
      Clear();
      whole = upstream_(bytes);
    }
    const auto lock = Lock();
    limit_ = std::max(limit_, kLargestRequestsKept * whole->bytes());
  }
  return std::make_shared<Loan>(std::move(whole), bytes, weak_from_this());
}

void Pool::Clear() {
  std::multimap<size_t, Idle> dropped;
  {
    const auto lock = Lock();
    dropped.swap(idle_);
    idle_bytes_ = 0;
  }
  for (const auto& [bytes, idle] : dropped) MarkInUse(*idle.buffer, bytes);
}

std::unique_lock<std::mutex> Pool::Lock() {
  if (fork_depth_ != ForkDepth()) MendAfterFork();
  return std::unique_lock(mutex_);
}

// A thread that held the mutex at the fork does not exist here, and may have
// left the list half changed. Both are then abandoned.
void Pool::MendAfterFork() {
  const auto lock = LockShared();
  if (fork_depth_ == ForkDepth()) return;
  if (mutex_.try_lock()) {
    mutex_.unlock();
  } else {
    std::construct_at(&mutex_);
    std::construct_at(&idle_);
    idle_bytes_ = 0;
  }
  fork_depth_ = ForkDepth();
}

std::shared_ptr<Buffer> Pool::TakeIdle(size_t bytes) {
  const auto lock = Lock();
  const auto fit = idle_.lower_bound(bytes);
  if (fit == idle_.end() || fit->first / 2 > bytes) return nullptr;
  idle_bytes_ -= fit->first;
  return std::move(idle_.extract(fit).mapped().buffer);
}

void Pool::Return(std::shared_ptr<Buffer> buffer) {
  MarkInUse(*buffer, 0);
  std::vector<std::shared_ptr<Buffer>> dropped;  // Freed after the unlock.
  const auto lock = Lock();
  const size_t bytes = buffer->bytes();
  idle_.emplace(bytes, Idle{std::move(buffer), ++clock_});
  idle_bytes_ += bytes;
  while (idle_bytes_ > limit_) {
    const auto oldest = std::ranges::min_element(
        idle_, {}, [](const auto& entry) { return entry.second.since; });
    idle_bytes_ -= oldest->first;
    MarkInUse(*oldest->second.buffer, oldest->first);
    dropped.push_back(std::move(idle_.extract(oldest).mapped().buffer));
  }
}

}  // namespace graph::detail
