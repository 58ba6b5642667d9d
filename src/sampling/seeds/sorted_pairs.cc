#include "sampling/seeds/sorted_pairs.h"

#include <algorithm>

#include "runtime/host_memory.h"

namespace graph::detail {

SortedPairs::SortedPairs(Array a, Array b, Array times, bool both_ways)
    : a_(std::move(a)),
      b_(std::move(b)),
      times_(std::move(times)),
      ends_{View(a_), View(b_)},
      time_column_(times_) {
  const int64_t step = both_ways ? 1 : 2, count = 2 * a_.rows() / step;
  RequireHostMemory(8.0 * static_cast<double>(count), "the index of the links");
  order_.reserve(count);
  ForEachPolled(0, count, [&](int64_t i) { order_.push_back(i * step); });

  // A stream mostly comes in time order, and then only its ties need sorting.
  const auto time_at = [&](int64_t i) { return At(order_[i])[0]; };
  const bool by_time = FindPolled(1, count, [&](int64_t i) {
                         return time_at(i) < time_at(i - 1);
                       }) < 0;
  int64_t calls = 0;
  const auto less =
      PollingLess(calls, [&](int64_t x, int64_t y) { return At(x) < At(y); });
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    for (; end < count && (!by_time || time_at(end) == time_at(begin)); ++end) {
      PollAt(end);
    }
    std::sort(order_.begin() + begin, order_.begin() + end, less);
  }
}

}  // namespace graph::detail
