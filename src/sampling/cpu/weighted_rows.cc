#include "sampling/cpu/weighted_rows.h"

#include <utility>

#include "runtime/prefetch.h"
#include "sampling/rules/registry.h"

namespace graph::detail {
namespace {

// No row holds a race for so few. More have enough searches of their own.
constexpr int64_t kMostPicks = 256;
static_assert(kMostPicks <= WeightedRule::kCostOfTicket);

}  // namespace

bool HasWeightedRows(const HopView& view) {
  const std::string_view rule = kRuleFacts[view.rule()].name;
  return view.fanout() > 0 && view.fanout() <= kMostPicks &&
         rule == (view.quota().replace ? WeightedDrawRule::kName
                                       : WeightedRule::kName);
}

WeightedRows::WeightedRows(StreamContext& ctx, const HopView& view,
                           int64_t enough)
    : view_(view),
      searches_(ctx, view.rows().sums, enough / view.fanout() + 1,
                view.fanout()),
      repeats_(ctx, "repeats", enough / view.fanout() + 1) {}

void WeightedRows::Pick(RowChunk chunk, const EdgeColumns out) {
  const auto repeats = Write(chunk, Draw(chunk), out);
  if (!view_.quota().replace) Redraw(chunk, repeats, out.ids);
}

// WeightLine::DrawEach for all the rows that draw.
[[gnu::flatten]] Span<const int64_t> WeightedRows::Draw(RowChunk chunk) {
  const HopView view = view_;
  const Rows& rows = view.rows();
  ForEachPrefetched<Reach::kFar>(
      chunk.rows.size(),
      [&](int64_t i) {
        const Row& row = chunk.rows[i];
        const uint64_t* sums = rows.sums.data() + row.first;
        if (row.begin > 0) PrefetchFar(sums + row.begin - 1);
        return sums + std::max(row.end, 1U) - 1;
      },
      [&](int64_t i) {
        const Row& row = chunk.rows[i];
        if (row.takes_all) return;
        const Key key = view.KeyOf(chunk.codes[i]);
        const Searches::Range range = {row.first + row.begin,
                                       row.first + row.end - 1,
                                       rows.SumBefore(row, row.begin)};
        if (!row.excludes) return searches_.AddDraws(range, key);
        const WeightLine line(rows, row);
        searches_.Add(range, [&](int64_t pick) {
          PollFor(line.num_excluded());
          return line.TargetOf(key.With(pick));
        });
      });
  return searches_.Run();
}

// Returns the rows that may have drawn an edge twice.
Span<const WeightedRows::Repeat> WeightedRows::Write(RowChunk chunk,
                                                     Span<const int64_t> drawn,
                                                     const EdgeColumns out) {
  constexpr int64_t kMarks = 1024;
  uint16_t drawn_by[kMarks] = {};  // By the low bits of a place.
  uint16_t mark = 0;
  const auto repeats = repeats_.span();
  int64_t made = 0, next = 0, count = 0;
  for (int64_t i = 0; i < chunk.rows.size(); ++i) {
    const Row& row = chunk.rows[i];
    const int64_t local = chunk.first_local + i;
    const auto emit = [&](int64_t slot) {
      out.ids[made] = slot;
      out.rows[made++] = local;
    };
    if (row.takes_all) {
      view_.rows().ForEachEligible(
          row, [&](int64_t offset) { emit(row.first + offset); });
      continue;
    }
    repeats[count] = {i, made};
    PrefetchOutput(&out.ids[made]);
    PrefetchOutput(&out.rows[made]);
    PrefetchOutput(&out.neighbors[made]);
    ++mark;
    bool repeated = false;
    for (const int64_t slot : drawn.subspan(next, row.count)) {
      repeated |= std::exchange(drawn_by[slot & (kMarks - 1)], mark) == mark;
      emit(slot);
    }
    next += row.count;
    count += repeated;
  }
  return repeats.subspan(0, count);
}

void WeightedRows::Redraw(RowChunk chunk, Span<const Repeat> repeats,
                          Span<int64_t> ids) {
  constexpr int64_t kAhead = 3;
  const Rows& rows = view_.rows();
  uint32_t offsets[kMostPicks];
  const Span<uint32_t> picks(offsets, view_.fanout());
  for (int64_t i = 0; i < repeats.size(); ++i) {
    if (i + kAhead < repeats.size()) {
      PrefetchSums(rows, chunk.rows[repeats[i + kAhead].row]);
    }
    const Row& row = chunk.rows[repeats[i].row];
    const auto own = ids.subspan(repeats[i].place, picks.size());
    for (int64_t pick = 0; pick < picks.size(); ++pick) {
      picks[pick] = static_cast<uint32_t>(own[pick] - row.first);
    }
    WeightedRule::RedrawRepeats(
        rows, row, view_.KeyOf(chunk.codes[repeats[i].row]), picks);
    for (int64_t pick = 0; pick < picks.size(); ++pick) {
      own[pick] = row.first + picks[pick];
    }
  }
}

}  // namespace graph::detail
