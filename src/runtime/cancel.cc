#include "runtime/cancel.h"

#include <utility>

namespace graph::detail {
namespace {

using Clock = std::chrono::steady_clock;

struct Scopes {
  const std::atomic<bool>* flag = nullptr;
  InterruptScope::Asking asking;
  Clock::time_point due;
};

constinit thread_local Scopes scopes;

}  // namespace

void Poll() {
  Scopes& own = scopes;
  if (own.flag != nullptr && *own.flag) throw Cancelled();
  if (own.asking.interrupted == nullptr || Clock::now() < own.due) return;
  // A signal handler may start work of its own, which our flag is not about.
  const CancelScope apart(nullptr);
  if (own.asking.interrupted()) throw Cancelled();
  own.due = Clock::now() + own.asking.interval;
}

InterruptScope::InterruptScope(bool (*interrupted)(),
                               std::chrono::milliseconds interval)
    : outer_(std::exchange(scopes.asking, {interrupted, interval})) {
  scopes.due = Clock::now() + interval;
}

InterruptScope::~InterruptScope() { scopes.asking = outer_; }

CancelScope::CancelScope(const std::atomic<bool>* flag)
    : outer_(std::exchange(scopes.flag, flag)) {}

CancelScope::~CancelScope() { scopes.flag = outer_; }

}  // namespace graph::detail
