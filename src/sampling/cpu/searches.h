// Many searches of an index of times or weights, which wait for memory
// together.
//
// Bisecting a row reads a line of memory at each step, and cannot ask for one
// before it has the last. These searches advance in rounds instead, and each
// reads just the two lines around a guess, which is made from the values at the
// ends of its range. Most are over in one round. Late rounds bisect, so no row
// takes much longer than it would by bisection alone.
#pragma once

#include <algorithm>

#include "array/arrays.h"
#include "sampling/key.h"

namespace graph::detail {

class Searches {
 public:
  /// Sorted entries `low` to `high` of the index, both included.
  struct Range {
    int64_t low, high;
    uint64_t floor;  ///< At most any target, and ideally the entry before.
  };

  Searches() = default;
  /// With room for `most` ranges, which are searched for `each` targets.
  Searches(StreamContext& ctx, Span<const uint64_t> index, int64_t most,
           int64_t each);

  /// Adds a search for each `target_of(i)`, which is below the range's last
  /// entry.
  template <typename TargetOf>
  [[gnu::always_inline]] void Add(const Range range, TargetOf target_of) {
    const int64_t first = Open(range);
    for (int64_t i = 0; i < each_; ++i) {
      const uint64_t target = targets_.span()[first + i] = target_of(i);
      places_.span()[first + i] = WindowAround(range, Guess(range, target));
    }
  }

  /// The same, but faster, for targets drawn from the floor up to the last
  /// entry: each is key.With(i).Below(last - floor) above the floor.
  void AddDraws(const Range range, Key key) {
    const int64_t each = each_, first = Open(range);
    const auto targets = targets_.span().subspan(first, each);
    const auto places = places_.span().subspan(first, each);
    const uint64_t mass = index_[range.high] - range.floor;
    const int64_t length = range.high + 1 - range.low;
    for (int64_t i = 0; i < each; ++i) {
      const Key drawn = key.With(i);
      targets[i] = range.floor + drawn.Below(mass);
      places[i] = WindowAround(range, range.low + drawn.Below(length));
    }
  }

  /// For each search added since the last run: the place of the first entry
  /// above its target. Valid until the next Add.
  Span<const int64_t> Run();

  static constexpr int64_t kLine = 8;  ///< Entries.

 private:
  struct Unfinished {
    Range range;
    uint32_t search;
    bool rose;  // It goes on above the last window, not below.
  };

  // Returns the place of the range's first search.
  int64_t Open(Range range) {
    ranges_.span()[size_] = range;
    return size_++ * each_;
  }

  // Where `target` would be if the entries rose evenly.
  int64_t Guess(Range range, uint64_t target) const {
    const auto above_floor = [&](uint64_t number) {
      return static_cast<double>(
          static_cast<int64_t>((number - range.floor) >> 1));
    };
    const double share =
        above_floor(target) / (above_floor(index_[range.high]) + 1);
    const auto length = static_cast<double>(range.high - range.low);
    return range.low + static_cast<int64_t>(share * length);
  }

  // The start of two lines that lie within those of the range, if it has two.
  static int64_t WindowAround(Range range, int64_t guess) {
    return std::max(range.low,
                    std::min(guess - kLine / 2, range.high - kLine)) &
           -kLine;
  }

  template <typename Window>
  void RunWith();
  template <typename Window>
  int64_t FirstRound();
  template <typename Window>
  int64_t LaterRound(int64_t count, bool bisects);

  Span<const uint64_t> index_;
  Scratch<Range> ranges_;
  Scratch<uint64_t> targets_;
  Scratch<int64_t> places_;  // Where to look, and then what was found.
  Scratch<Unfinished> unfinished_;
  int64_t each_ = 0, size_ = 0;
};

}  // namespace graph::detail
