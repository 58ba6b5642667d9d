// A core waits for about twenty lines of memory at once, but only in a loop so
// short that it sees that many coming. Scattered reads therefore get a loop to
// themselves.
#pragma once

#include <algorithm>
#include <cstdint>

namespace graph::detail {

/// Calls `visit(i)` for each i below `count`, having prefetched `address(i)`
/// well before.
template <typename Address, typename Visit>
[[gnu::always_inline]] inline void ForEachPrefetched(int64_t count,
                                                     Address address,
                                                     Visit visit) {
  const int64_t ahead = std::min<int64_t>(96, count);
  for (int64_t i = 0; i < ahead; ++i) __builtin_prefetch(address(i));
  for (int64_t i = ahead; i < count; ++i) {
    __builtin_prefetch(address(i));
    visit(i - ahead);
  }
  for (int64_t i = count - ahead; i < count; ++i) visit(i);
}

}  // namespace graph::detail
