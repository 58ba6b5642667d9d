// The parallel algorithms are written against an executor, and the atomics and
// teams below it. Its calls only queue work on the context's stream. A kernel
// is a `[=] GRAPH_KERNEL(int64_t i)` lambda or such a functor, which holds no
// more than plain data. Its calls may run in any order and at once.
//
// CudaExecutor is in cuda/executor.cuh. HostExecutor, here, runs the same
// kernels on the CPU and on the device that the tests simulate.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/atomics.h"
#include "runtime/polling.h"
#include "runtime/span.h"
#include "runtime/stream_context.h"
#include "runtime/team.h"

namespace graph::detail {

/// Running sums that one launch makes, without any block waiting for another:
/// each tile of values sums its own, and the last to finish sums the tiles.
struct PrefixSums {
  static constexpr int kTileBits = 10;
  static int64_t TilesFor(int64_t count) {
    return (count + (1 << kTileBits) - 1) >> kTileBits;
  }

  Span<int64_t> in_tile, before_tile;
  /// Counts the tiles that have finished. It is zero between launches.
  uint64_t* finished = nullptr;

  /// The sum of the values before value `i`.
  GRAPH_HOST_DEVICE int64_t operator[](int64_t i) const {
    return before_tile[i >> kTileBits] + in_tile[i];
  }
};

struct HostExecutor {
  template <typename Kernel>
  static void ForEach(StreamContext& ctx, const char* name, int64_t count,
                      Kernel kernel) {
    static_assert(std::is_trivially_copy_constructible_v<Kernel>);
    if (count == 0) return;
    const KernelCall::OnHost run = [](const void* bytes, int64_t begin,
                                      int64_t end) {
      const Kernel own = *static_cast<const Kernel*>(bytes);
      ForEachPolled(begin, end, [&](int64_t i) { own(i); });
    };
    ctx.Launch({name, reinterpret_cast<void*>(run), count, kernel});
  }

  /// Has a Team call `kernel(i, team)` for each i.
  template <typename Team, typename Kernel>
  static void ForEachTeam(StreamContext& ctx, const char* name, int64_t count,
                          Kernel kernel) {
    ForEach(ctx, name, count, [=](int64_t i) { kernel(i, Team()); });
  }

  /// Fills `sums` from `value(i)`, which is called once for each of its items.
  template <typename Value>
  static void Scan(StreamContext& ctx, const char* name, PrefixSums sums,
                   Value value) {
    const int64_t tiles = sums.before_tile.size();
    ForEach(ctx, name, tiles, [=](int64_t tile) {
      const int64_t end =
          std::min((tile + 1) << PrefixSums::kTileBits, sums.in_tile.size());
      int64_t sum = 0;
      for (int64_t i = tile << PrefixSums::kTileBits; i < end; ++i) {
        sums.in_tile[i] = std::exchange(sum, sum + value(i));
      }
      sums.before_tile[tile] = sum;
      const uint64_t done =
          __atomic_add_fetch(sums.finished, 1, __ATOMIC_ACQ_REL);
      if (static_cast<int64_t>(done) < tiles) return;
      *sums.finished = 0;
      sum = 0;
      for (int64_t& total : sums.before_tile) sum += std::exchange(total, sum);
    });
  }

  /// Replaces each value with the sum of those before it.
  static void ExclusiveSum(StreamContext& ctx, Span<int64_t> values) {
    ForEach(ctx, "scan", 1, [=](int64_t) {
      int64_t sum = 0;
      ForEachPolled(0, values.size(),
                    [&](int64_t i) { sum += std::exchange(values[i], sum); });
    });
  }

  /// Sorts non-negative `keys`, none above `largest`, and `values` with them.
  /// Equal keys keep their order.
  static void SortPairs(StreamContext& ctx, Span<int64_t> keys,
                        Span<int64_t> values, int64_t /*largest*/) {
    ForEach(ctx, "sort", 1, [=](int64_t) {
      std::vector<std::pair<int64_t, int64_t>> pairs;
      pairs.reserve(keys.size());
      ForEachPolled(0, keys.size(),
                    [&](int64_t i) { pairs.emplace_back(keys[i], values[i]); });
      int64_t calls = 0;
      std::stable_sort(
          pairs.begin(), pairs.end(),
          PollingLess(calls, [](auto a, auto b) { return a.first < b.first; }));
      ForEachPolled(0, keys.size(), [&](int64_t i) {
        keys[i] = pairs[i].first;
        values[i] = pairs[i].second;
      });
    });
  }
};

}  // namespace graph::detail
