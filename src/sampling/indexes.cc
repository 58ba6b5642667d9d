// The indexes for times and weights: each 8 bytes an edge, built on the host so
// that floating point never runs on two kinds of device.
#include <algorithm>
#include <cmath>

#include "runtime/polling.h"
#include "sampling/plan.h"

namespace graph::detail {
namespace {

void CheckVector(std::string_view name, const Array& array, int64_t count) {
  GRAPH_CHECK_ARG(array.device().is_cpu() && array.is_contiguous() &&
                      array.shape().cols == Shape::kVector,
                  name, " must be a contiguous vector on the CPU");
  GRAPH_CHECK_ARG(array.rows() == count, name, " has ", array.rows(),
                  " entries; it needs ", count);
}

CoarseClock ClockFor(TimeColumn times, int64_t count) {
  int64_t earliest = INT64_MAX;
  int64_t latest = INT64_MIN;
  ForEachPolled(0, count, [&](int64_t i) {
    earliest = std::min(earliest, times[i]);
    latest = std::max(latest, times[i]);
  });
  if (count == 0) return {};
  return {earliest, std::max(BitWidth(CoarseClock{earliest}(latest)) - 32, 0)};
}

// Scales a row's weights so that they sum to about 2^62, rounds each up to the
// form that Rows describes, and sums them. Returns whether any is zero.
bool SumRow(const std::vector<double>& weights, Span<uint64_t> sums) {
  // Dividing by the largest first keeps the total finite.
  double largest = 0, total = 0;
  ForEachPolled(0, sums.size(),
                [&](int64_t i) { largest = std::max(largest, weights[i]); });
  ForEachPolled(0, sums.size(), [&](int64_t i) {
    total += weights[i] > 0 ? weights[i] / largest : 0;
  });
  const int count_bits = Rows::CountBits(sums.size());
  const double scale = std::ldexp(1.0, 62 - count_bits) / total;
  uint64_t sum = 0;
  bool has_zeros = false;
  for (int64_t offset = 0; offset < sums.size(); ++offset) {
    PollAt(offset);
    const double weight = weights[offset];
    if (weight > 0) {
      sum += static_cast<uint64_t>(weight / largest * scale) << count_bits | 1;
    } else {
      has_zeros = true;
    }
    sums[offset] = sum;
  }
  return has_zeros;
}

template <typename T>
void SumRows(Adjacency& adjacency, Span<const T> by_edge,
             std::string_view of_type) {
  const Rows rows = adjacency.rows();
  std::vector<double> weights;
  for (int64_t node = 0; node < adjacency.csr.num_rows; ++node) {
    PollAt(node);
    const Row row = rows.Whole(node);
    if (row.degree == 0) continue;
    weights.clear();
    weights.reserve(row.degree);
    for (int64_t offset = 0; offset < row.degree; ++offset) {
      PollAt(offset);
      const int64_t id = rows.edge_ids.OrPosition(rows.Position(row, offset));
      const double weight = by_edge[id];
      GRAPH_CHECK_ARG(weight >= 0 && std::isfinite(weight),
                      "the weight of edge ", id, of_type, " is ", weight,
                      "; weights must be finite and not negative");
      weights.push_back(adjacency.is_mask ? weight > 0 : weight);
    }
    adjacency.has_zeros |= SumRow(
        weights, View<uint64_t>(adjacency.sums).subspan(row.first, row.degree));
  }
}

}  // namespace

Rows Adjacency::rows() const {
  Rows rows;
  rows.indptr = View(csr.indptr);
  rows.indices = Ids(csr.indices);
  rows.edge_ids = Ids(csr.edge_ids);
  rows.sums = View<uint64_t>(sums);
  rows.has_zeros = has_zeros;
  rows.by_time = View<uint64_t>(by_time);
  rows.clock = clock;
  rows.times = TimeColumn(times);
  rows.times_on_nodes = times_on_nodes;
  return rows;
}

void CheckTimes(std::string_view name, const Array& times, int64_t count,
                bool floats) {
  CheckVector(name, times, count);
  GRAPH_CHECK_ARG(
      times.dtype() != DType::kUInt8 && IsFloat(times.dtype()) == floats, name,
      " has dtype ", Name(times.dtype()),
      "; like the other times, it must hold ",
      floats ? "floats" : "integers of 32 or 64 bits");
  if (!floats) return;
  const TimeColumn column(times);
  const int64_t infinity = OrderedTime(INFINITY);
  for (int64_t i = 0; i < count; ++i) {
    PollAt(i);
    GRAPH_CHECK_ARG(std::abs(column[i]) <= infinity, name, "[", i,
                    "] is NaN; give it a time, or an infinity");
  }
}

void IndexTimes(Adjacency& adjacency, const Array& times, bool on_nodes) {
  StreamContext ctx;
  const Rows rows = adjacency.rows();
  const TimeColumn column(times);
  const CoarseClock clock = ClockFor(column, times.rows());
  const Array index =
      NewIds(ctx, "time index", rows.indices.size(), Use::kLasting);
  const auto entries = View<uint64_t>(index);
  std::vector<std::pair<int64_t, uint32_t>> sorted;
  for (int64_t node = 0; node < adjacency.csr.num_rows; ++node) {
    PollAt(node);
    const Row row = rows.Whole(node);
    sorted.clear();
    sorted.reserve(row.degree);
    for (uint32_t offset = 0; offset < row.degree; ++offset) {
      PollAt(offset);
      const int64_t at = row.first + offset;
      sorted.emplace_back(
          column[on_nodes ? rows.indices[at] : rows.edge_ids.OrPosition(at)],
          offset);
    }
    SortPolled(sorted);
    for (uint32_t i = 0; i < row.degree; ++i) {
      PollAt(i);
      entries[row.first + i] = clock(sorted[i].first) << 32 | sorted[i].second;
    }
  }
  adjacency.by_time = index;
  adjacency.clock = clock;
  adjacency.times = clock.shift > 0 ? times : Array();
  adjacency.times_on_nodes = on_nodes;
}

void IndexWeights(Adjacency& adjacency, const Array& weights,
                  std::string_view of_type) {
  const int64_t count = adjacency.csr.indices.rows();
  CheckVector("weight", weights, count);
  StreamContext ctx;
  adjacency.sums = NewIds(ctx, "weight index", count, Use::kLasting);
  adjacency.is_mask = weights.dtype() == DType::kUInt8;
  switch (weights.dtype()) {
    case DType::kUInt8:
      return SumRows(adjacency, View<const uint8_t>(weights), of_type);
    case DType::kFloat32:
      return SumRows(adjacency, View<const float>(weights), of_type);
    case DType::kFloat64:
      return SumRows(adjacency, View<const double>(weights), of_type);
    default:
      Fail<std::invalid_argument>("weight has dtype ", Name(weights.dtype()),
                                  "; use float32, float64 or a uint8 mask");
  }
}

}  // namespace graph::detail
