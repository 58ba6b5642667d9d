#include "sampling/cpu/rule_picker.h"

#include <algorithm>
#include <type_traits>

#include "sampling/cpu/labor_rows.h"
#include "sampling/cpu/open_rows.h"
#include "sampling/cpu/races.h"
#include "sampling/rules/registry.h"

namespace graph::detail {
namespace {

template <typename Rule>
void FillByRule(Rule rule, const Rows& rows, const Row& row, Key key,
                Span<uint32_t> picks) {
  if constexpr (PicksTogether<Rule>) {
    rule.Fill(Solo(), rows, row, key, picks);
  } else {
    for (int64_t pick = 0; pick < picks.size(); ++pick) {
      PollAt(pick);
      picks[pick] = static_cast<uint32_t>(rule.At(rows, row, key, pick));
    }
  }
}

// Prefetches the start of what a race reads. The processor sees to the rest.
[[gnu::always_inline]] inline void PrefetchEntrants(const Rows& rows,
                                                    const Row& row) {
  constexpr int64_t kMost = 256;
  const int64_t begin = row.first + row.begin;
  const int64_t end = std::min(row.first + row.end, begin + kMost);
  for (int64_t slot = begin; slot < end; slot += 8) {
    __builtin_prefetch(rows.indices.address(slot));
    if (!rows.sums.empty()) __builtin_prefetch(&rows.sums[slot]);
    if (!rows.in_stored_order()) __builtin_prefetch(&rows.by_time[slot]);
  }
}

}  // namespace

RulePicker::RulePicker(StreamContext& ctx, const HopView& view, int64_t enough)
    : view_(view) {
  if (HasWeightedRows(view)) weighted_.emplace(ctx, view, enough);
}

// `fill(row, key, picks)` sets the offsets of a row that does not take
// all.
template <typename Fill>
void RulePicker::FillEach(RowChunk chunk, const EdgeColumns out, Warm warm,
                          Fill fill) {
  constexpr int64_t kAhead = 3;
  const HopView view = view_;
  int64_t made = 0;
  for (int64_t i = 0; i < chunk.rows.size(); ++i) {
    const Row& later = chunk.rows[std::min(i + kAhead, chunk.rows.size() - 1)];
    if (warm == Warm::kEntrants) {
      PrefetchEntrants(view.rows(), later);
    } else if (warm == Warm::kSums) {
      PrefetchSums(view.rows(), later);
    }
    const Row& row = chunk.rows[i];
    const int64_t first = row.first;
    const auto emit = [&](int64_t offset) {
      out.ids[made] = first + offset;
      out.rows[made++] = chunk.first_local + i;
    };
    if (row.takes_all) {
      if (row.count > 0) view.rows().ForEachEligible(row, emit);
      continue;
    }
    if (offsets_.size() < row.count) offsets_.resize(row.count);
    const Span<uint32_t> picks(offsets_.data(), row.count);
    fill(row, view.KeyOf(chunk.codes[i]), picks);
    ForEachPolled(0, picks.size(), [&](int64_t pick) { emit(picks[pick]); });
  }
}

template <typename Rule>
void RulePicker::PickBy(Rule rule, RowChunk chunk, const EdgeColumns out) {
  const Rows& rows = view_.rows();
  if constexpr (std::is_same_v<Rule, LaborRule>) {
    const bool in_lanes = HasLaborRows(view_);
    if (in_lanes) {
      winners_.resize(chunk.rows.size() * view_.fanout());
      RunLaborRaces(view_, chunk, SpanOf(winners_));
    }
    FillEach(
        chunk, out, in_lanes ? Warm::kNothing : Warm::kEntrants,
        [&](const Row& row, Key key, Span<uint32_t> picks) {
          const int64_t first = (&row - chunk.rows.data()) * picks.size();
          if (in_lanes && winners_[first] != kUndecided) {
            std::copy_n(&winners_[first], picks.size(), picks.begin());
            return;
          }
          rule.ForEachRace(key, picks, [&](Key race, Span<uint32_t> winners) {
            RunRace({rows, row, race, rule.weighted, true}, winners, heap_);
          });
        });
  } else {
    FillEach(chunk, out, Warm::kSums,
             [&](const Row& row, Key key, Span<uint32_t> picks) {
               if (std::is_same_v<Rule, WeightedRule> &&
                   WeightedRule::HoldsRace(row)) {
                 RunRace({rows, row, key, true, false}, picks, heap_);
               } else {
                 FillByRule(rule, rows, row, key, picks);
               }
             });
  }
}

void RulePicker::Pick(RowChunk chunk, const EdgeColumns out) {
  if (weighted_) return weighted_->Pick(chunk, out);
  WithRule(view_.rule(), view_.rule_options(),
           [&](auto rule) { PickBy(rule, chunk, out); });
}

}  // namespace graph::detail
