// A core waits for twenty or more lines of memory at once, but only in a loop
// so short that it sees that many coming. Scattered reads therefore get a loop
// to themselves.
#pragma once

#include <algorithm>
#include <cstdint>

namespace graph::detail {

inline constexpr int kNoLevel = 0, kSecondLevel = 2, kFirstLevel = 3;

/// Prefetches into the second-level cache, which can wait for more lines at
/// once than the first, and keeps them for longer.
[[gnu::always_inline]] inline void PrefetchFar(const void* address) {
  __builtin_prefetch(address, 0, kSecondLevel);
}

/// Prefetches a line that is read soon and once, and is to displace no other.
[[gnu::always_inline]] inline void PrefetchOnce(const void* address) {
  __builtin_prefetch(address, 0, kNoLevel);
}

/// For an output that is written in order: prefetches the line a little past
/// `place`, which need not exist. A processor's own prefetcher falls behind
/// while scattered reads keep memory busy.
[[gnu::always_inline]] inline void PrefetchOutput(const void* place,
                                                  uintptr_t bytes = 2 << 10) {
  const uintptr_t later = reinterpret_cast<uintptr_t>(place) + bytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(later));
}

/// Where the items are, as a rule: in some cache, or only in memory. `kOnce` is
/// for those in memory too, but by PrefetchOnce. Its lines wait in the first
/// level alone, and so lead by no more than `kNear`'s.
enum class Reach { kNear, kFar, kOnce };

/// Calls `visit(i)` for each i below `count`, having prefetched `address(i)`
/// well before.
template <Reach kReach = Reach::kNear, typename Address, typename Visit>
[[gnu::always_inline]] inline void ForEachPrefetched(int64_t count,
                                                     Address address,
                                                     Visit visit) {
  constexpr bool kFar = kReach == Reach::kFar;
  constexpr int kLocality = kFar                     ? kSecondLevel
                            : kReach == Reach::kOnce ? kNoLevel
                                                     : kFirstLevel;
  const int64_t ahead = std::min<int64_t>(kFar ? 256 : 128, count);
  for (int64_t i = 0; i < ahead; ++i) {
    __builtin_prefetch(address(i), 0, kLocality);
  }
  for (int64_t i = ahead; i < count; ++i) {
    __builtin_prefetch(address(i), 0, kLocality);
    visit(i - ahead);
  }
  for (int64_t i = count - ahead; i < count; ++i) visit(i);
}

}  // namespace graph::detail
