// Deals the edges to their ends in time order, so that no row needs sorting.
#include "sampling/timelines.h"

#include <utility>

#include "array/cpu/first_touch.h"
#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

// The edges with their ordered times, by time and then by id.
class EventStream {
 public:
  EventStream(const Graph& graph, const Array& times)
      : ends_(graph.Edges()),
        src_(View(ends_.Row(0))),
        dst_(View(ends_.Row(1))),
        times_(times) {
    const auto descends = [&](int64_t id) {
      return times_[id] < times_[id - 1];
    };
    if (FindPolled(1, size(), descends) < 0) return;
    RequireHostMemory(16.0 * static_cast<double>(size()), "sorting by time");
    sorted_.reserve(size());
    ForEachPolled(0, size(),
                  [&](int64_t id) { sorted_.emplace_back(times_[id], id); });
    SortPolled(sorted_);
  }

  int64_t size() const { return src_.size(); }
  int64_t Time(int64_t nth) const {
    return sorted_.empty() ? times_[nth] : sorted_[nth].first;
  }

  // Calls `visit(node, neighbor, edge)` for each end that has the nth edge.
  template <typename Visit>
  void ForEachEnd(int64_t nth, HistoryDirection direction, Visit visit) const {
    PollAt(nth);
    const int64_t id = sorted_.empty() ? nth : sorted_[nth].second;
    const int64_t src = src_[id], dst = dst_[id];
    if (direction != HistoryDirection::kOut) visit(dst, src, id);
    if (direction == HistoryDirection::kOut ||
        (direction == HistoryDirection::kBoth && src != dst)) {
      visit(src, dst, id);
    }
  }

 private:
  Array ends_;
  Span<int64_t> src_, dst_;
  TimeColumn times_;
  std::vector<std::pair<int64_t, int64_t>> sorted_;
};

// While a node's events are dealt.
struct Dealt {
  int64_t next;       // Where its next event goes.
  int64_t last_time;  // Of the one before.
  uint32_t count, before_last_time;

  uint32_t CountBefore(int64_t time) const {
    return time == last_time ? before_last_time : count;
  }
};

}  // namespace

std::vector<Array> BuildTimelines(const Graph& graph,
                                  const HistoryOptions& options) {
  constexpr int64_t kAhead = 16;
  StreamContext ctx;
  const auto fresh = [&](Shape shape) {
    Array array = NewArray(ctx, "timelines", shape, Use::kLasting);
    TouchPages(array);
    return array;
  };
  const EventStream stream(graph, options.edge_times);
  const int64_t num_nodes = graph.num_nodes();
  const Array state = fresh({DType::kUInt8, num_nodes, sizeof(Dealt)});
  const auto dealt = View<Dealt>(state);
  ForEachPolled(0, num_nodes, [&](int64_t node) { dealt[node] = {}; });
  for (int64_t nth = 0; nth < stream.size(); ++nth) {
    stream.ForEachEnd(
        nth, options.direction,
        [&](int64_t node, int64_t, int64_t) { ++dealt[node].next; });
  }
  const Array indptr = fresh({DType::kInt64, num_nodes + 1});
  const auto starts = View(indptr);
  int64_t total = 0;
  ForEachPolled(0, num_nodes, [&](int64_t node) {
    starts[node] = total;
    total += std::exchange(dealt[node].next, total);
  });
  starts[num_nodes] = total;

  std::vector<Array> arrays{indptr, fresh({DType::kInt64, total, 2}), {}};
  if (options.fanouts.size() > 1) arrays[2] = fresh({DType::kInt32, total});
  const Timelines timelines =
      TimelinesOf(arrays, IsFloat(options.edge_times.dtype()));
  const auto events = View<TimedEdge>(arrays[1]);
  const auto earlier = View<uint32_t>(arrays[2]);
  for (int64_t nth = 0; nth < stream.size(); ++nth) {
    const int64_t time = stream.Time(nth);
    stream.ForEachEnd(std::min(nth + kAhead, stream.size() - 1),
                      options.direction, [&](int64_t node, int64_t, int64_t) {
                        __builtin_prefetch(&dealt[node]);
                      });
    stream.ForEachEnd(
        nth, options.direction,
        [&](int64_t node, int64_t neighbor, int64_t id) {
          Dealt& own = dealt[node];
          events[own.next] = {timelines.Bits(time),
                              static_cast<uint32_t>(neighbor),
                              static_cast<uint32_t>(id)};
          if (!earlier.empty()) {
            earlier[own.next] = dealt[neighbor].CountBefore(time);
          }
          own = {own.next + 1, time, own.count + 1, own.CountBefore(time)};
        });
  }
  return arrays;
}

Timelines TimelinesOf(const std::vector<Array>& arrays, bool float_times) {
  return {View(arrays[0]), View<TimedEdge>(arrays[1]),
          View<uint32_t>(arrays[2]), float_times};
}

}  // namespace graph::detail
