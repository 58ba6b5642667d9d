#include "sampling/cpu/open_rows.h"

#include <algorithm>
#include <optional>

#include "runtime/prefetch.h"
#include "sampling/cpu/searches.h"

namespace graph::detail {
namespace {

// So many rows stay in the cache between steps.
constexpr int64_t kRowsAtOnce = 1024;

template <typename NodeAt, typename Visit>
[[gnu::always_inline]] inline void ForEachRow(Span<const int64_t> indptr,
                                              int64_t count, NodeAt node_at,
                                              Visit visit) {
  ForEachPrefetched<Reach::kFar>(
      count,
      [&](int64_t i) {
        PrefetchFar(&indptr[node_at(i) + 1]);
        return &indptr[node_at(i)];
      },
      visit);
}

// Rows::KeepInTime for many rows.
class TimeStep {
 public:
  TimeStep(StreamContext& ctx, const HopView& view, int64_t most)
      : view_(view), searches_(ctx, view.rows().by_time, most, 1) {}

  void KeepInTime(Span<const int64_t> codes, Span<Row> opened) {
    const HopView view = view_;
    const int64_t origin = view.rows().clock.origin;
    bool has_window = false;
    CountUpTo(opened, &Row::end, [&](int64_t i) {
      const TimeRange range = view.TimesOf(codes[i]);
      has_window |= range.earliest > origin;
      return Limit{range.latest, range.latest >= origin};
    });
    if (!has_window) return;
    CountUpTo(opened, &Row::begin, [&](int64_t i) {
      const int64_t earliest = view.TimesOf(codes[i]).earliest;
      return earliest > origin ? Limit{earliest - 1, true} : Limit{};
    });
    for (Row& row : opened) row.begin = std::min(row.begin, row.end);
  }

 private:
  struct Limit {
    int64_t time = 0;
    bool reaches_edges = false;  // It is not before the clock's origin.
  };

  // Sets each row's `count` to the number of its edges up to `limit_of(i)`.
  template <typename LimitOf>
  void CountUpTo(Span<Row> opened, uint32_t Row::*count, LimitOf limit_of) {
    const Rows rows = view_.rows();
    int16_t searched[kRowsAtOnce];
    int64_t searches = 0;
    const auto last_of = [&](int64_t i) {
      return std::max<int64_t>(opened[i].first + opened[i].degree - 1, 0);
    };
    ForEachPrefetched<Reach::kFar>(
        opened.size(), [&](int64_t i) { return &rows.by_time[last_of(i)]; },
        [&](int64_t i) {
          Row& row = opened[i];
          const Limit limit = limit_of(i);
          row.*count = limit.reaches_edges ? row.degree : 0;
          if (row.*count == 0) return;
          const uint64_t coarse = rows.clock(limit.time);
          if (rows.by_time[last_of(i)] >> 32 <= coarse) return;
          searches_.Add({row.first, last_of(i), 0},
                        [&](int64_t) { return coarse << 32 | UINT32_MAX; });
          searched[searches++] = static_cast<int16_t>(i);
        });
    const auto ends = searches_.Run();
    for (int64_t i = 0; i < searches; ++i) {
      Row& row = opened[searched[i]];
      row.*count = static_cast<uint32_t>(ends[i] - row.first);
    }
    if (rows.clock.shift == 0) return;
    for (int64_t i = 0; i < opened.size(); ++i) {
      Row& row = opened[i];
      row.*count = rows.RefineCount(row, limit_of(i).time, row.*count);
    }
  }

  const HopView& view_;
  Searches searches_;
};

[[gnu::flatten]] int64_t CountPicks(const HopView view, Span<Row> opened) {
  constexpr int64_t kAhead = 16;
  const Rows& rows = view.rows();
  int64_t total = 0;
  for (int64_t i = 0; i < opened.size(); ++i) {
    if (rows.has_zeros && i + kAhead < opened.size()) {
      const Row& later = opened[i + kAhead];
      for (const uint32_t offset : {later.begin, later.end}) {
        if (offset > 0)
          __builtin_prefetch(&rows.sums[later.first + offset - 1]);
      }
    }
    rows.CountPicks(opened[i], view.quota());
    total += opened[i].count;
  }
  return total;
}

}  // namespace

int64_t OpenRows(StreamContext& ctx, const HopView& hop,
                 Span<const int64_t> codes, Span<Row> opened) {
  const HopView view = hop;  // No store can change a copy.
  std::optional<TimeStep> times;
  if (!view.rows().by_time.empty()) {
    times.emplace(ctx, hop, std::min(kRowsAtOnce, codes.size()));
  }
  int64_t total = 0;
  for (int64_t begin = 0; begin < codes.size(); begin += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, codes.size() - begin);
    const auto part = codes.subspan(begin, count);
    const auto rows = opened.subspan(begin, count);
    const auto node_at = [&](int64_t i) { return view.NodeOf(part[i]); };
    ForEachRow(view.rows().indptr, count, node_at,
               [&](int64_t i) { rows[i] = view.rows().Whole(node_at(i)); });
    if (times) times->KeepInTime(part, rows);
    total += CountPicks(view, rows);
  }
  return total;
}

int64_t OpenRows(const HopView& view, Span<const int64_t> nodes,
                 Span<PlainRow> opened) {
  const auto indptr = view.rows().indptr;
  const int64_t fanout = view.fanout();
  int64_t total = 0;
  ForEachRow(
      indptr, nodes.size(), [&](int64_t i) { return nodes[i]; },
      [&](int64_t i) {
        const int64_t first = indptr[nodes[i]];
        const int64_t degree = indptr[nodes[i] + 1] - first;
        opened[i] = {first, static_cast<uint32_t>(degree)};
        total += std::min(degree, fanout);
      });
  return total;
}

}  // namespace graph::detail
