#pragma once

#include "sampling/rules/race.h"

namespace graph::detail {

/// A row's eligible edges laid end to end, each as long as its weight.
class WeightLine {
 public:
  GRAPH_HOST_DEVICE WeightLine(const Rows& rows, const Row& row)
      : rows_(rows),
        row_(row),
        excluded_(rows.ExcludedIn(row)),
        start_(rows.SumBefore(row, row.begin)),
        mass_(rows.SumBefore(row, row.end) - start_) {
    for (const int64_t slot : excluded_) {
      mass_ -= rows.Weight(row, slot - row.first);
    }
  }

  GRAPH_HOST_DEVICE uint64_t mass() const { return mass_; }
  GRAPH_HOST_DEVICE int64_t num_excluded() const { return excluded_.size(); }

  /// A draw from the whole line. It picks the first edge whose running sum is
  /// above this.
  GRAPH_HOST_DEVICE uint64_t TargetOf(Key key) const {
    return Target(key.Below(mass_), {});
  }

  /// An offset that is not among the sorted `picked`, which leave mass `left`.
  GRAPH_HOST_DEVICE uint32_t Draw(Key key, uint64_t left,
                                  Span<const uint32_t> picked) const {
    const uint64_t target = Target(key.Below(left), picked);
    return static_cast<uint32_t>(
        PartitionPoint(row_.begin, row_.end - 1, [&](int64_t offset) {
          return rows_.sums[row_.first + offset] <= target;
        }));
  }

  /// Independent draws. Their searches advance in step, so that they wait for
  /// memory together.
  GRAPH_HOST_DEVICE void DrawEach(Key key, Span<uint32_t> picks) const {
    constexpr int kLanes = 5;
    for (int64_t first = 0; first < picks.size(); first += kLanes) {
      PollAt(first / kLanes);
      PollFor(excluded_.size());
      uint64_t targets[kLanes];
      int64_t slots[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        targets[lane] = TargetOf(key.With(first + lane));
        slots[lane] = row_.first + row_.begin;
      }
      for (int64_t length = row_.end - row_.begin; length > 1;) {
        const int64_t half = length / 2;
        for (int lane = 0; lane < kLanes; ++lane) {
          const bool before =
              rows_.sums[slots[lane] + half - 1] <= targets[lane];
          slots[lane] += half & -static_cast<int64_t>(before);
        }
        length -= half;
      }
      for (int lane = 0; lane < kLanes && first + lane < picks.size(); ++lane) {
        picks[first + lane] = static_cast<uint32_t>(slots[lane] - row_.first);
      }
    }
  }

 private:
  // Where `point` lies in the running sums, once it has stepped over the
  // excluded and picked edges before it.
  GRAPH_HOST_DEVICE uint64_t Target(int64_t point,
                                    Span<const uint32_t> picked) const {
    uint64_t target = start_ + point;
    const auto step_over = [&](int64_t offset) {
      const uint64_t start = rows_.SumBefore(row_, offset);
      target += (rows_.sums[row_.first + offset] - start) &
                -static_cast<uint64_t>(start <= target);
    };
    int64_t next = 0;
    for (const uint32_t offset : picked) {
      while (next < excluded_.size() && excluded_[next] - row_.first < offset) {
        step_over(excluded_[next++] - row_.first);
      }
      step_over(offset);
    }
    while (next < excluded_.size()) step_over(excluded_[next++] - row_.first);
    return target;
  }

  const Rows& rows_;
  Row row_;
  Span<const int64_t> excluded_;
  uint64_t start_, mass_;
};

/// With replacement: each pick is in proportion to weight.
struct WeightedDrawRule : PickRule {
  static constexpr std::string_view kName = "weighted with replacement";
  static constexpr bool kTakesWeights = true;

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    const WeightLine line(rows, row);
    return line.Draw(key.With(pick), line.mass(), {});
  }
};

/// Each pick is in proportion to weight, among the eligible edges that are not
/// yet picked.
///
/// Every pick first draws from the whole line, and draws again from what is
/// left only if it meets an earlier one. That costs the square of the fan-out,
/// so very large ones hold a race instead.
struct WeightedRule : PickRule {
  static constexpr std::string_view kName = "weighted";
  static constexpr bool kTakesWeights = true;
  using Team = Solo;

  GRAPH_HOST_DEVICE void Fill(Solo team, const Rows& rows, const Row& row,
                              Key key, Span<uint32_t> picks) const {
    if (HoldsRace(row)) {
      return FillByRace(team, rows, row, picks, [&](int64_t offset) {
        return Ticket::Weighted(rows, row, offset, key.With(offset));
      });
    }
    WeightLine(rows, row).DrawEach(key, picks);
    RedrawRepeats(rows, row, key, picks);
  }

  /// What an edge costs in a race, in comparisons of two picks.
  static constexpr int64_t kCostOfTicket = 4096;

  GRAPH_HOST_DEVICE static bool HoldsRace(const Row& row) {
    return int64_t{row.count} * row.count > kCostOfTicket * row.eligible;
  }

  /// Makes distinct the draws of WeightLine::DrawEach.
  GRAPH_HOST_DEVICE static void RedrawRepeats(const Rows& rows, const Row& row,
                                              Key key, Span<uint32_t> picks) {
    const WeightLine line(rows, row);
    const int64_t count = picks.size();
    int64_t sorted = 0;
    uint64_t left = line.mass();
    for (int64_t pick = 1; pick < count; ++pick) {
      PollFor(pick + line.num_excluded());
      if (!Contains(picks.subspan(0, pick), picks[pick])) continue;
      for (; sorted < pick; ++sorted) {
        PollFor(sorted);
        left -= rows.Weight(row, picks[sorted]);
        InsertLast(picks.subspan(0, sorted + 1));
      }
      picks[pick] =
          line.Draw(key.With(count + pick), left, picks.subspan(0, pick));
    }
  }

 private:
  // Sorts `picks`, all but the last of which are in order, without a branch to
  // mispredict.
  GRAPH_HOST_DEVICE static void InsertLast(Span<uint32_t> picks) {
    uint32_t held = picks[picks.size() - 1];
    for (int64_t at = 0; at + 1 < picks.size(); ++at) {
      const uint32_t other = picks[at];
      picks[at] = other < held ? other : held;
      held = other < held ? held : other;
    }
    picks[picks.size() - 1] = held;
  }
};

}  // namespace graph::detail
