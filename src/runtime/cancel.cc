#include "runtime/cancel.h"

#include <chrono>
#include <utility>

namespace graph::detail {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kInterval{50};

thread_local bool (*current)() = nullptr;
constinit thread_local Clock::time_point due;

}  // namespace

InterruptScope::InterruptScope(bool (*interrupted)())
    : outer_(std::exchange(current, interrupted)) {
  due = Clock::now() + kInterval;
}

InterruptScope::~InterruptScope() { current = outer_; }

void InterruptScope::Poll() {
  if (current == nullptr || Clock::now() < due) return;
  if (current()) throw Cancelled();
  due = Clock::now() + kInterval;
}

}  // namespace graph::detail
