// A node's history: its events, which are edges with times, before some time.
#pragma once

#include "sampling/rules/uniform.h"

namespace graph::detail {

/// The most events in a row of a batch. Ordering uniform picks costs its
/// square.
inline constexpr int64_t kMostEvents = 4096;

struct TimedEdge {
  int64_t time;  ///< The bits of an int64_t, or of a double.
  uint32_t neighbor, edge;
};

/// Every node's events, by time and then by edge id.
struct Timelines {
  Span<const int64_t> indptr;
  Span<const TimedEdge> events;
  /// For each event: how many of its neighbour's events are strictly earlier.
  /// So only the first hop searches.
  Span<const uint32_t> earlier;
  bool float_times;

  GRAPH_HOST_DEVICE int64_t Ordered(int64_t time) const {
    return float_times ? OrderedBits(time) : time;
  }
  /// The inverse of Ordered.
  GRAPH_HOST_DEVICE int64_t Bits(int64_t ordered) const {
    return float_times ? BitsOfOrdered(ordered) : ordered;
  }

  /// How many events of `node` are before the ordered time `limit`.
  GRAPH_HOST_DEVICE uint32_t CountBefore(int64_t node, int64_t limit) const {
    const int64_t first = indptr[node];
    const int64_t end = PartitionPoint(
        first, indptr[node + 1],
        [&](int64_t at) { return Ordered(events[at].time) < limit; });
    return static_cast<uint32_t>(end - first);
  }
};

/// Fills `picks` with distinct offsets below `eligible`, in any order.
GRAPH_HOST_DEVICE inline void PickEvents(Key key, uint32_t eligible,
                                         Span<uint32_t> picks) {
  const auto count = static_cast<uint32_t>(picks.size());
  const Row row{0, eligible, 0, eligible, eligible, count, false, false};
  UniformRule{{false, false}}.Fill(Solo(), Rows(), row, key, picks);
}

/// The place of `pick` among distinct `picks`, once they are in order.
GRAPH_HOST_DEVICE inline uint32_t RankOf(uint32_t pick,
                                         Span<const uint32_t> picks) {
  uint32_t rank = 0;
  for (const uint32_t other : picks) rank += other < pick;
  return rank;
}

}  // namespace graph::detail
