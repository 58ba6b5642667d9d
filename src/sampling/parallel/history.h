// Histories, on every device. Their shapes follow from the number of seeds, so
// nothing is counted or waited for. The slots of one hop are the rows of the
// next, and each learns from its event how many of its own are eligible.
#pragma once

#include <utility>

#include "runtime/executor.h"
#include "sampling/driver.h"
#include "sampling/timelines.h"

namespace graph::detail {

/// Consecutive seeds or slots of a batch.
struct HistorySlots {
  Span<int64_t> nodes, times;
  Span<uint8_t> mask;
  Span<int64_t> edges;      ///< Empty for seeds.
  Span<uint32_t> eligible;  ///< Empty in the last hop.
};

struct OpenHistory {
  Timelines timelines;
  Span<const int64_t> codes;
  NodeCodec codec;
  Span<const TimeRange> ranges;
  HistorySlots seeds;

  GRAPH_KERNEL void operator()(int64_t i) const {
    // The range ends just before the seed's time, if any time is earlier.
    const TimeRange range = ranges[i];
    const int64_t time = range.latest + (range.earliest <= range.latest);
    seeds.nodes[i] = codec.Node(codes[i]);
    seeds.times[i] = timelines.Bits(time);
    seeds.mask[i] = 1;
    seeds.eligible[i] = timelines.CountBefore(seeds.nodes[i], time);
  }
};

struct DrawHistory {
  Key key;
  Span<const uint32_t> eligible;
  Span<uint32_t> picks;
  int64_t fanout;

  GRAPH_KERNEL void operator()(int64_t row) const {
    if (eligible[row] <= fanout) return;
    PollFor(fanout);
    PickEvents(key.With(row), eligible[row],
               picks.subspan(row * fanout, fanout));
  }
};

struct WriteHistory {
  Timelines timelines;
  HistorySlots rows, out;
  Span<const uint32_t> picks;  ///< Empty for the most recent.
  int64_t fanout;

  template <typename Team>
  GRAPH_KERNEL void operator()(int64_t row, Team team) const {
    PollFor(fanout);
    FetchAhead(row);
    const int64_t eligible = rows.eligible[row];
    const int64_t count = eligible < fanout ? eligible : fanout;
    const int64_t first = count > 0 ? timelines.indptr[rows.nodes[row]] : 0;
    const int64_t begin = row * fanout, filled = begin + fanout - count;
    team.Each([&](int member) {
      for (int64_t slot = begin + member; slot < filled; slot += Team::kSize) {
        Put(slot, -1, -1, 0, 0);
      }
      if (picks.empty() || count == eligible) {
        CopyRun<Team>(member, filled, first + eligible - count, count);
        return;
      }
      const auto own = picks.subspan(begin, fanout);
      for (int64_t i = member; i < count; i += Team::kSize) {
        Copy(begin + RankOf(own[i], own), first + own[i]);
      }
    });
  }

  /// Copies consecutive events a column at a time, which a CPU does in vectors.
  template <typename Team>
  GRAPH_HOST_DEVICE void CopyRun(int member, int64_t slot, int64_t at,
                                 int64_t count) const {
    const auto fill = [&](auto column, auto value_of) {
      for (int64_t i = member; i < count; i += Team::kSize) {
        column[slot + i] = value_of(at + i);
      }
    };
    const Span<const TimedEdge> events = timelines.events;
    const Span<const uint32_t> earlier = timelines.earlier;
    fill(out.nodes, [=](int64_t i) { return events[i].neighbor; });
    fill(out.edges, [=](int64_t i) { return events[i].edge; });
    fill(out.times, [=](int64_t i) { return events[i].time; });
    fill(out.mask, [](int64_t) { return uint8_t{1}; });
    if (out.eligible.empty()) return;
    fill(out.eligible, [=](int64_t i) { return earlier[i]; });
  }

  GRAPH_HOST_DEVICE void Copy(int64_t slot, int64_t at) const {
    const TimedEdge event = timelines.events[at];
    Put(slot, event.neighbor, event.edge, event.time,
        out.eligible.empty() ? 0 : timelines.earlier[at]);
  }

  GRAPH_HOST_DEVICE void Put(int64_t slot, int64_t node, int64_t edge,
                             int64_t time, uint32_t eligible) const {
    out.nodes[slot] = node;
    out.edges[slot] = edge;
    out.times[slot] = time;
    out.mask[slot] = node >= 0;
    if (!out.eligible.empty()) out.eligible[slot] = eligible;
  }

  /// A CPU would otherwise wait for each row's events in turn.
  [[gnu::always_inline]] GRAPH_HOST_DEVICE void FetchAhead(
      [[maybe_unused]] int64_t row) const {
#ifndef __CUDA_ARCH__
    constexpr int64_t kAhead = 6, kPerLine = 64 / sizeof(TimedEdge);
    if (row + 2 * kAhead >= rows.nodes.size()) return;
    const auto node_of = [&](int64_t i) {
      return std::max<int64_t>(rows.nodes[i], 0);
    };
    __builtin_prefetch(&timelines.indptr[node_of(row + 2 * kAhead)]);
    row += kAhead;
    const int64_t eligible = rows.eligible[row];
    const TimedEdge* events =
        timelines.events.data() + timelines.indptr[node_of(row)];
    if (picks.empty() || eligible <= fanout) {
      const int64_t least = std::max<int64_t>(eligible - fanout, 0);
      for (int64_t i = eligible - 1; i >= least; i -= kPerLine) {
        __builtin_prefetch(events + i);
      }
      __builtin_prefetch(events + least);
    } else {
      for (const uint32_t pick : picks.subspan(row * fanout, fanout)) {
        __builtin_prefetch(events + pick);
      }
    }
#endif
  }
};

template <typename Executor>
Subgraph RunHistories(const BatchJob& job, const HistoryPlan& history) {
  StreamContext& ctx = job.ctx;
  const int64_t num_seeds = job.request.num_roots;
  Subgraph subgraph{{{{}, {}, {num_seeds}}}, {{}}, {}};
  Subgraph::Nodes& nodes = subgraph.nodes[0];
  Subgraph::Edges& edges = subgraph.edges[0];
  int64_t total = num_seeds;
  for (const int64_t fanout : history.fanouts) {
    nodes.per_hop.push_back(nodes.per_hop.back() * fanout);
    edges.per_hop.push_back(nodes.per_hop.back());
    CheckBatchSize(total += nodes.per_hop.back());
  }
  const bool floats = job.plan.float_times;
  nodes.ids = NewIds(ctx, "node ids", total);
  nodes.times =
      NewArray(ctx, "times", {floats ? DType::kFloat64 : DType::kInt64, total});
  nodes.mask = NewArray(ctx, "node mask", {DType::kUInt8, total});
  edges.ids = NewIds(ctx, "edge ids", total - num_seeds);
  const int64_t expanded = std::max(total - nodes.per_hop.back(), num_seeds);
  const Scratch<uint32_t> eligible(ctx, "eligible events", expanded);
  const auto slots = [&](int64_t begin, int64_t count) {
    return HistorySlots{View(nodes.ids).subspan(begin, count),
                        View(nodes.times).subspan(begin, count),
                        View<uint8_t>(nodes.mask).subspan(begin, count),
                        begin < num_seeds
                            ? Span<int64_t>()
                            : View(edges.ids).subspan(begin - num_seeds, count),
                        begin < expanded ? eligible.span().subspan(begin, count)
                                         : Span<uint32_t>()};
  };

  const Timelines timelines = TimelinesOf(job.plan.method_arrays, floats);
  HistorySlots rows = slots(0, num_seeds);
  Executor::ForEach(
      ctx, "open histories", num_seeds,
      OpenHistory{timelines, View(job.request.codes[0]), NodeCodec(job.plan, 0),
                  View<TimeRange>(job.request.root_times), rows});
  int64_t done = num_seeds;
  for (size_t hop = 0; hop < history.fanouts.size(); ++hop) {
    const int64_t fanout = history.fanouts[hop], count = rows.nodes.size();
    Scratch<uint32_t> picks;
    if (!history.most_recent) {
      picks = {ctx, "picks", count * fanout};
      const Key key = Key(job.request.key, Purpose::kNeighbors).With(hop);
      Executor::ForEach(ctx, "draw histories", count,
                        DrawHistory{key, rows.eligible, picks.span(), fanout});
    }
    const WriteHistory write{timelines, rows, slots(done, count * fanout),
                             picks.span(), fanout};
    if (ctx.device().is_cpu()) {
      Executor::template ForEachTeam<Solo>(ctx, "histories", count, write);
    } else {
      Executor::template ForEachTeam<Warp>(ctx, "histories", count, write);
    }
    rows = write.out;
    done += count * fanout;
  }
  return subgraph;
}

}  // namespace graph::detail
