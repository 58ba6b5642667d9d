// Picking on the CPU, which is bound by memory latency: each pass prefetches
// what the next one reads.
#pragma once

#include <algorithm>
#include <vector>

#include "runtime/polling.h"
#include "runtime/prefetch.h"
#include "sampling/hop_loop.h"

namespace graph::detail {

/// Prefetches a row's share of an index, or 16 lines spread evenly over it:
/// those are the first that a binary search reads. Unless it is inlined, GCC
/// drops the call as having no effect.
[[gnu::always_inline]] inline void PrefetchIndex(Span<const uint64_t> index,
                                                 int64_t first, int64_t count) {
  if (index.empty() || count == 0) return;
  const int64_t step = std::max<int64_t>(8, count / 16);
  for (int64_t at = count - 1; at > -step; at -= step) {
    __builtin_prefetch(index.data() + first + std::max<int64_t>(at, 0));
  }
}

/// Opens the row of each node of `frontier`. Returns the number of picks.
inline int64_t OpenRows(const HopView view, Span<const int64_t> frontier,
                        Span<Row> opened) {
  constexpr int64_t kAhead = 32;
  constexpr int64_t kIndexAhead = 4;
  const Rows& rows = view.rows();
  const bool searches = !rows.by_time.empty() || rows.has_zeros;
  int64_t total = 0;
  for (int64_t i = 0; i < frontier.size(); ++i) {
    if (i + kAhead < frontier.size()) {
      const int64_t later = view.NodeOf(frontier[i + kAhead]);
      __builtin_prefetch(&rows.indptr[later]);
      __builtin_prefetch(&rows.indptr[later + 1]);
    }
    if (searches && i + kIndexAhead < frontier.size()) {
      const Row later = rows.Whole(view.NodeOf(frontier[i + kIndexAhead]));
      PrefetchIndex(rows.by_time, later.first, later.degree);
      if (rows.has_zeros) PrefetchIndex(rows.sums, later.first, later.degree);
    }
    view.Open(frontier[i], opened[i]);
    total += opened[i].count;
  }
  return total;
}

inline constexpr int64_t kRowsWarmed = 16;

/// Touches the pages of some rows from `begin` on. A prefetch that misses the
/// TLB holds up the instructions behind it, so misses overlap only in a loop as
/// short as this one.
[[gnu::always_inline]] inline void WarmPages(const Rows& rows,
                                             Span<const Row> opened,
                                             int64_t begin) {
  const int64_t end = std::min(begin + kRowsWarmed, opened.size());
  for (int64_t i = begin; i < end; ++i) {
    const int64_t middle = opened[i].first + opened[i].degree / 2;
    __builtin_prefetch(rows.indices.address(middle));
    if (!rows.edge_ids.empty())
      __builtin_prefetch(rows.edge_ids.address(middle));
    if (!rows.sums.empty()) __builtin_prefetch(rows.sums.data() + middle);
    if (!rows.by_time.empty()) __builtin_prefetch(rows.by_time.data() + middle);
  }
}

/// Picks for whole rows from `begin` on, until about `enough` picks are made,
/// and returns the row to go on from with the number of picks. For each pick it
/// leaves first + offset in `out.ids`, the row's local id in `out.rows`, and
/// the code of its tree in `out.neighbors`.
template <typename Rule>
std::pair<int64_t, int64_t> PickRows(const HopView view, const Rule rule,
                                     Span<const int64_t> frontier,
                                     int64_t first_local,
                                     Span<const Row> opened, int64_t begin,
                                     int64_t enough, const EdgeColumns out,
                                     std::vector<uint32_t>& offsets) {
  constexpr int64_t kIndexAhead = 3;
  const Rows& rows = view.rows();
  // What the next pass reads first for a pick: the time index, or the edge.
  const bool timed = !rows.by_time.empty();
  const bool has_ids = !timed && !rows.edge_ids.empty();
  int64_t made = 0;
  int64_t i = begin;
  for (; i < opened.size() && made < enough; ++i) {
    if (!rows.sums.empty() && i + kIndexAhead < opened.size()) {
      const Row& later = opened[i + kIndexAhead];
      PrefetchIndex(rows.sums, later.first + later.begin,
                    later.end - later.begin);
    }
    if (i % kRowsWarmed == 0) WarmPages(rows, opened, i + kRowsWarmed);
    const Row row = opened[i];
    if (row.count == 0) continue;
    const int64_t tree = view.TreeOf(frontier[i]);
    const auto emit = [&](int64_t offset) {
      const int64_t slot = row.first + offset;
      __builtin_prefetch(timed ? rows.by_time.data() + slot
                               : rows.indices.address(slot));
      if (has_ids) __builtin_prefetch(rows.edge_ids.address(slot));
      out.ids[made] = slot;
      out.rows[made] = first_local + i;
      out.neighbors[made++] = tree;
    };
    if (row.takes_all) {
      rows.ForEachEligible(row, emit);
      continue;
    }
    const Key key = view.KeyOf(frontier[i]);
    if constexpr (PicksTogether<Rule>) {
      if (offsets.size() < row.count) offsets.resize(row.count);
      const Span<uint32_t> picks(offsets.data(), row.count);
      rule.Fill(Solo(), rows, row, key, picks);
      for (int64_t pick = 0; pick < row.count; ++pick) {
        PollAt(pick);
        emit(picks[pick]);
      }
    } else {
      for (int64_t pick = 0; pick < row.count; ++pick) {
        PollAt(pick);
        emit(rule.At(rows, row, key, pick));
      }
    }
  }
  return {i, made};
}

/// Turns what PickRows left in `picks.ids` into the edges' positions.
inline void FindPositions(const Rows rows, int64_t first_local,
                          Span<const Row> opened, const EdgeColumns picks) {
  if (rows.by_time.empty()) return;
  for (int64_t i = 0; i < picks.ids.size(); ++i) {
    const Row& row = opened[picks.rows[i] - first_local];
    const int64_t at = rows.Position(row, picks.ids[i] - row.first);
    __builtin_prefetch(rows.indices.address(at));
    if (!rows.edge_ids.empty()) __builtin_prefetch(rows.edge_ids.address(at));
    picks.ids[i] = at;
  }
}

/// Turns positions into edge ids, and trees' codes into the neighbours'.
inline void ReadNeighbors(const Rows rows, const EdgeColumns picks) {
  ForEachPrefetched(
      picks.ids.size(),
      [&](int64_t i) { return rows.indices.address(picks.ids[i]); },
      [&](int64_t i) { picks.neighbors[i] += rows.indices[picks.ids[i]]; });
  if (rows.edge_ids.empty()) return;
  for (int64_t& id : picks.ids) id = rows.edge_ids[id];
}

}  // namespace graph::detail
