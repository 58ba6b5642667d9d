// How work is stopped. Whoever starts it opens a scope that says when it is no
// longer wanted, and each loop whose length grows with the input polls: see
// polling.h. A poll unwinds, so results are stored only once they are whole.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>

namespace graph::detail {

/// Ends work whose result nobody wants any more.
struct Cancelled : std::exception {};

/// Asks this thread's scopes whether to go on. That may run a signal handler,
/// so call it neither under LockShared nor from a destructor.
/// @throws Cancelled
void Poll();

/// While one lives, polls on its thread ask `interrupted`, unless they have
/// done so within `interval`.
class InterruptScope {
 public:
  struct Asking {
    bool (*interrupted)() = nullptr;
    std::chrono::milliseconds interval{};
  };

  explicit InterruptScope(
      bool (*interrupted)(),
      std::chrono::milliseconds interval = std::chrono::milliseconds(50));
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  Asking outer_;
};

/// While one lives, polls on its thread throw once `*flag` is set. With null,
/// they ignore the flag of an outer scope.
class CancelScope {
 public:
  explicit CancelScope(const std::atomic<bool>* flag);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

 private:
  const std::atomic<bool>* outer_;
};

}  // namespace graph::detail
