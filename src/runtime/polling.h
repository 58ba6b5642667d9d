// Loops that can be cancelled. A poll costs tens of nanoseconds, so a short
// loop makes none, and a longer one makes one for each stretch of its steps.
// Two such loops, one inside the other, thus poll at least every 2^18 steps.
//
// On a GPU the polls are left out: a kernel that has started runs to its end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "runtime/cancel.h"
#include "runtime/check.h"

namespace graph::detail {

inline constexpr int64_t kShortLoop = 256;
inline constexpr int64_t kStretch = 1024;
/// For a call that does many steps at once, and is slower on few.
inline constexpr int64_t kLongStretch = int64_t{1} << 16;

/// Goes with work of so many steps that does not poll.
GRAPH_HOST_DEVICE inline void PollFor([[maybe_unused]] int64_t steps) {
#ifndef __CUDA_ARCH__
  if (steps >= kShortLoop) [[unlikely]] {
    Poll();
  }
#endif
}

/// Goes in each step of a loop that counts them.
GRAPH_HOST_DEVICE inline void PollAt([[maybe_unused]] int64_t step) {
#ifndef __CUDA_ARCH__
  if ((step & (kStretch - 1)) == kShortLoop) [[unlikely]] {
    Poll();
  }
#endif
}

/// The same for a loop over a table's rows, one of which may be much work.
inline void PollAtRow(int64_t row, int64_t row_bytes) {
  PollAt(row_bytes < kLongStretch ? row : kShortLoop);
}

/// Calls `visit(begin, end)` for consecutive parts of [0, count), none longer
/// than `length`, and polls between them.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachStretch(int64_t count, int64_t length,
                                                  Visit visit) {
  for (int64_t begin = 0; begin < count; begin += length) {
    if (begin > 0) Poll();
    visit(begin, std::min(begin + length, count));
  }
}

/// Calls `visit(i)` for each i in [begin, end). Unlike PollAt, it adds nothing
/// to a step, so the loop can be vectorized.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachPolled(int64_t begin, int64_t end,
                                                 Visit visit) {
  while (begin < end) {
    const int64_t stop = std::min(begin + kStretch, end);
    PollFor(stop - begin);
    for (; begin < stop; ++begin) visit(begin);
  }
}

/// The first i in [begin, end) for which `test(i)` is true, or -1.
template <typename Test>
int64_t FindPolled(int64_t begin, int64_t end, Test test) {
  while (begin < end) {
    const int64_t stop = std::min(begin + kStretch, end);
    PollFor(stop - begin);
    for (; begin < stop; ++begin) {
      if (test(begin)) return begin;
    }
  }
  return -1;
}

/// `less`, but it counts its calls in `calls`, and polls.
template <typename Less>
auto PollingLess(int64_t& calls, Less less) {
  return [&calls, less](const auto& a, const auto& b) {
    PollAt(++calls);
    return less(a, b);
  };
}

/// If it is cancelled, `items` are left with any values.
template <typename Items>
void SortPolled(Items& items) {
  PollFor(std::ssize(items));
  if (std::ssize(items) <= 4 * kLongStretch) {
    return std::sort(items.begin(), items.end());
  }
  int64_t calls = 0;
  std::sort(items.begin(), items.end(), PollingLess(calls, std::less()));
}

}  // namespace graph::detail
