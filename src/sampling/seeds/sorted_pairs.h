#pragma once

#include <array>
#include <vector>

#include "sampling/rules/rows.h"

namespace graph::detail {

/// A set of pairs (a, b), each at an ordered time, whose size does not depend
/// on the number of nodes. Pairs without times are all at time 0.
class SortedPairs {
 public:
  SortedPairs() = default;
  /// Shares the kInt64 vectors, and `times` if they are present. With
  /// `both_ways` it also holds each (b, a).
  SortedPairs(Array a, Array b, Array times = {}, bool both_ways = false);

  bool Has(int64_t time, int64_t a, int64_t b) const {
    const int64_t at = Find({time, a, b});
    return at < std::ssize(order_) && At(order_[at]) == Entry{time, a, b};
  }

  /// Calls `visit(b)` for each pair of `a` at `time`.
  template <typename Visit>
  void ForEach(int64_t time, int64_t a, Visit visit) const {
    for (int64_t at = Find({time, a, 0}); at < std::ssize(order_); ++at) {
      PollAt(at);
      const Entry entry = At(order_[at]);
      if (entry[0] != time || entry[1] != a) return;
      visit(entry[2]);
    }
  }

 private:
  using Entry = std::array<int64_t, 3>;

  // A code is twice a position in the vectors, plus one for the reverse.
  Entry At(int64_t code) const {
    const int64_t i = code / 2, turn = code % 2;
    return {times_ ? time_column_[i] : 0, ends_[turn][i], ends_[1 - turn][i]};
  }
  int64_t Find(const Entry& entry) const {
    return PartitionPoint(0, std::ssize(order_),
                          [&](int64_t at) { return At(order_[at]) < entry; });
  }

  Array a_, b_, times_;
  std::array<Span<const int64_t>, 2> ends_;
  TimeColumn time_column_;
  std::vector<int64_t> order_;  // Codes, by entry.
};

}  // namespace graph::detail
