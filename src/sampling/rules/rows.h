// What a pick rule sees of a node: its row of edges, narrowed by time, weights
// and exclusion to those that are eligible. Integers only, as floating point
// differs between devices.
//
// An *offset* counts a row's edges in time order where there are times, and in
// stored order otherwise. A *rank* counts the eligible ones.
#pragma once

#include "array/arrays.h"
#include "runtime/polling.h"
#include "sampling/key.h"
#include "sampling/rules/times.h"

namespace graph::detail {

struct Row {
  int64_t first;  ///< The position of the row's first edge.
  uint32_t degree;
  uint32_t begin, end;  ///< The offsets that time leaves.
  uint32_t eligible;
  uint32_t count;  ///< How many picks the row gets.
  bool takes_all;  ///< The picks are the eligible edges, in order.
  bool excludes;   ///< Some of the offsets that time leaves are excluded.
};

/// Reads all of `picks`, so that nothing branches on where `offset` is.
GRAPH_HOST_DEVICE inline bool Contains(Span<const uint32_t> picks,
                                       uint32_t offset) {
  bool found = false;
  for (const uint32_t pick : picks) found |= pick == offset;
  return found;
}

/// How many picks a hop asks of each row.
struct Quota {
  int64_t fanout = kAllNeighbors;
  bool replace = false;
  bool most_recent = false;
};

/// The rows of one edge type, for one batch.
struct Rows {
  Span<const int64_t> indptr;
  Ids indices, edge_ids;

  /// Running sums of integer weights along each row. A positive weight is odd
  /// in its lowest CountBits(degree) bits, and zero in the rest of them, so
  /// those bits of a sum count the edges that may be picked.
  Span<const uint64_t> sums;
  bool has_zeros = false;

  /// For each row, sorted by time: a coarse time above the stored offset.
  Span<const uint64_t> by_time;
  CoarseClock clock;
  TimeColumn times;
  bool times_on_nodes = false;
  /// Whether each offset is known to be its own stored offset.
  bool in_time_order = false;
  Span<const TimeRange> root_times;

  /// Sorted values of first + offset. None has a zero weight.
  Span<const int64_t> excluded;

  GRAPH_HOST_DEVICE static int CountBits(int64_t degree) {
    return BitWidth(degree);
  }

  /// Whether offsets, ranks and stored order are all the same.
  GRAPH_HOST_DEVICE bool plain() const {
    return !has_zeros && by_time.empty() && excluded.empty();
  }

  /// Whether first + offset is an edge's position.
  GRAPH_HOST_DEVICE bool in_stored_order() const {
    return by_time.empty() || in_time_order;
  }

  GRAPH_HOST_DEVICE int64_t Position(const Row& row, int64_t offset) const {
    const int64_t slot = row.first + offset;
    return in_stored_order() ? slot
                             : row.first + static_cast<uint32_t>(by_time[slot]);
  }

  /// The ordered time of the edge stored at `position`. Requires times.
  GRAPH_HOST_DEVICE int64_t TimeAt(int64_t position) const {
    return times[times_on_nodes ? indices[position]
                                : edge_ids.OrPosition(position)];
  }

  /// The weight of the offsets before `offset`. Requires sums.
  GRAPH_HOST_DEVICE uint64_t SumBefore(const Row& row, int64_t offset) const {
    return offset == 0 ? 0 : sums[row.first + offset - 1];
  }
  GRAPH_HOST_DEVICE uint64_t Weight(const Row& row, int64_t offset) const {
    return sums[row.first + offset] - SumBefore(row, offset);
  }

  /// The excluded edges that time leaves in the row, as first + offset.
  GRAPH_HOST_DEVICE Span<const int64_t> ExcludedIn(const Row& row) const {
    if (!row.excludes) return {};
    const int64_t low = CountBelow(excluded, row.first + row.begin);
    int64_t high = low;
    while (high < excluded.size() && excluded[high] < row.first + row.end) {
      ++high;
    }
    PollFor(high - low);
    return excluded.subspan(low, high - low);
  }

  GRAPH_HOST_DEVICE int64_t OffsetOfRank(const Row& row, int64_t rank) const {
    int64_t target = PositiveBefore(row, row.begin) + rank;
    for (const int64_t slot : ExcludedIn(row)) {
      target += PositiveBefore(row, slot - row.first) <= target;
    }
    if (!has_zeros) return target;
    return PartitionPoint(row.begin, row.end, [&](int64_t offset) {
      return PositiveBefore(row, offset + 1) <= target;
    });
  }

  /// Requires offset >= row.begin.
  GRAPH_HOST_DEVICE bool IsEligible(const Row& row, int64_t offset) const {
    if (offset >= row.end || (has_zeros && Weight(row, offset) == 0))
      return false;
    if (!row.excludes) return true;
    const int64_t at = CountBelow(excluded, row.first + offset);
    return at == excluded.size() || excluded[at] != row.first + offset;
  }

  /// Calls `visit` with each eligible offset, in order.
  template <typename Visit>
  GRAPH_HOST_DEVICE void ForEachEligible(const Row& row, Visit visit) const {
    const Span<const int64_t> skipped = ExcludedIn(row);
    int64_t next = 0;
    for (int64_t offset = row.begin; offset < row.end; ++offset) {
      PollAt(offset);
      if (next < skipped.size() && skipped[next] == row.first + offset) {
        ++next;
      } else if (!has_zeros || Weight(row, offset) > 0) {
        visit(offset);
      }
    }
  }

  /// The row of `node`, before any step has narrowed it.
  GRAPH_HOST_DEVICE Row Whole(int64_t node) const {
    const int64_t first = indptr[node];
    const auto degree = static_cast<uint32_t>(indptr[node + 1] - first);
    return {first, degree, 0, degree, degree, 0, false, false};
  }

  /// Narrows a whole row to the times in `range`. Requires times.
  GRAPH_HOST_DEVICE void KeepInTime(Row& row, TimeRange range) const {
    row.end = CountUpTo(row, range.latest);
    if (range.earliest <= clock.origin) return;
    const uint32_t begin = CountUpTo(row, range.earliest - 1);
    row.begin = begin < row.end ? begin : row.end;
  }

  /// Narrows a whole row for the tree of `root`, and counts its picks.
  GRAPH_HOST_DEVICE void Narrow(Row& row, int64_t root, Quota quota) const {
    if (!by_time.empty()) KeepInTime(row, root_times[root]);
    CountPicks(row, quota);
  }

  /// The rest of Narrow, for a row that time has narrowed.
  GRAPH_HOST_DEVICE void CountPicks(Row& row, Quota quota) const {
    if (!plain()) {
      CountEligible(row);
      if (quota.most_recent && !by_time.empty()) KeepNewest(row, quota.fanout);
    }
    const auto fanout = static_cast<uint32_t>(quota.fanout);  // -1 is largest.
    row.takes_all = quota.replace && quota.fanout >= 0 ? row.eligible == 0
                                                       : row.eligible <= fanout;
    row.count = row.takes_all ? row.eligible : fanout;
  }

  /// The number of the row's edges whose time is at most `time`, given that
  /// `end` of them have a coarse time that is at most its own.
  GRAPH_HOST_DEVICE uint32_t RefineCount(const Row& row, int64_t time,
                                         int64_t end) const {
    const uint64_t coarse = clock(time);
    if (clock.shift == 0 || end == 0 || CoarseAt(row, end - 1) != coarse) {
      return static_cast<uint32_t>(end);
    }
    // The last edges share the coarse time, so their own times decide.
    return static_cast<uint32_t>(PartitionPoint(0, end, [&](int64_t offset) {
      if (CoarseAt(row, offset) < coarse) return true;
      return TimeAt(Position(row, offset)) <= time;
    }));
  }

 private:
  GRAPH_HOST_DEVICE int64_t PositiveBefore(const Row& row,
                                           int64_t offset) const {
    if (!has_zeros) return offset;
    const uint64_t mask = (uint64_t{1} << CountBits(row.degree)) - 1;
    return static_cast<int64_t>(SumBefore(row, offset) & mask);
  }

  // The number of the row's edges whose time is at most `time`.
  GRAPH_HOST_DEVICE uint32_t CountUpTo(const Row& row, int64_t time) const {
    if (time < clock.origin) return 0;
    const uint64_t coarse = clock(time);
    const int64_t end = PartitionPoint(0, row.degree, [&](int64_t offset) {
      return CoarseAt(row, offset) <= coarse;
    });
    return RefineCount(row, time, end);
  }

  GRAPH_HOST_DEVICE uint64_t CoarseAt(const Row& row, int64_t offset) const {
    return by_time[row.first + offset] >> 32;
  }

  GRAPH_HOST_DEVICE void CountEligible(Row& row) const {
    const int64_t next = CountBelow(excluded, row.first + row.begin);
    row.excludes =
        next < excluded.size() && excluded[next] < row.first + row.end;
    row.eligible = static_cast<uint32_t>(PositiveBefore(row, row.end) -
                                         PositiveBefore(row, row.begin) -
                                         ExcludedIn(row).size());
  }

  GRAPH_HOST_DEVICE void KeepNewest(Row& row, int64_t fanout) const {
    if (fanout <= 0 || row.eligible <= fanout) return;
    row.begin = static_cast<uint32_t>(OffsetOfRank(row, row.eligible - fanout));
    row.eligible = static_cast<uint32_t>(fanout);
  }
};

}  // namespace graph::detail
