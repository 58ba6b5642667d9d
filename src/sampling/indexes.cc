// Checks times and weights, and builds their indexes on the host.
#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/polling.h"
#include "sampling/lazy_index.h"
#include "sampling/rules/index.h"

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

Array IndexOfTimes(const Adjacency& adjacency) {
  StreamContext ctx;
  const Rows rows = adjacency.rows();
  Array index = NewIds(ctx, "time index", rows.indices.size(), Use::kLasting);
  const auto entries = View<uint64_t>(index);
  std::vector<std::pair<int64_t, uint32_t>> sorted;
  for (int64_t node = 0; node < adjacency.csr.num_rows; ++node) {
    PollAt(node);
    const Row row = rows.Whole(node);
    sorted.clear();
    sorted.reserve(row.degree);
    for (uint32_t offset = 0; offset < row.degree; ++offset) {
      PollAt(offset);
      sorted.emplace_back(rows.TimeAt(row.first + offset), offset);
    }
    SortPolled(sorted);
    for (uint32_t i = 0; i < row.degree; ++i) {
      PollAt(i);
      entries[row.first + i] =
          TimeEntry(rows.clock, sorted[i].first, sorted[i].second);
    }
  }
  return index;
}

Array IndexOfWeights(const Adjacency& adjacency, const Array& given) {
  constexpr int64_t kAhead = 64;
  StreamContext ctx;
  const Rows rows = adjacency.rows();
  const WeightColumn by_id(given);
  const int64_t count = rows.indices.size();
  Array index = NewIds(ctx, "weight index", count, Use::kLasting);
  const auto sums = View<uint64_t>(index);
  std::vector<double> weights;
  for (int64_t node = 0; node < adjacency.csr.num_rows; ++node) {
    PollAt(node);
    const Row row = rows.Whole(node);
    weights.clear();
    weights.reserve(row.degree);
    ForEachPolled(0, row.degree, [&](int64_t offset) {
      const int64_t later = std::min(row.first + offset + kAhead, count - 1);
      __builtin_prefetch(given.data() +
                         rows.edge_ids.OrPosition(later) * given.row_stride());
      weights.push_back(
          by_id[rows.edge_ids.OrPosition(rows.Position(row, offset))]);
    });
    const RowScale scale(SpanOf(weights));
    uint64_t sum = 0;
    ForEachPolled(0, row.degree, [&](int64_t offset) {
      sums[row.first + offset] = sum += scale(weights[offset]);
    });
  }
  return index;
}

bool IsWeight(double weight) {
  return weight >= 0 && weight <= std::numeric_limits<double>::max();
}

// Names the first bad weight in the order of the rows' offsets.
void RefuseBadWeight(const Adjacency& adjacency, WeightColumn weights,
                     std::string_view of_type) {
  const Rows rows = adjacency.rows();
  ForEachPolled(0, adjacency.csr.num_rows, [&](int64_t node) {
    const Row row = rows.Whole(node);
    ForEachPolled(0, row.degree, [&](int64_t offset) {
      const int64_t id = rows.edge_ids.OrPosition(rows.Position(row, offset));
      GRAPH_CHECK_ARG(IsWeight(weights[id]), "the weight of edge ", id, of_type,
                      " is ", weights[id],
                      "; weights must be finite and not negative");
    });
  });
}

// Checks the copy, so that a later write to `weights` cannot undo the check.
template <typename T>
Array CopyWeights(Adjacency& adjacency, const Array& weights,
                  std::string_view of_type) {
  StreamContext ctx;
  Array copy = NewArray(ctx, "weights", weights.shape(), Use::kLasting);
  const auto from = View<const T>(weights);
  const auto to = View<T>(copy);
  bool sound = true, has_zeros = false;
  ForEachPolled(0, from.size(), [&](int64_t id) {
    const T weight = to[id] = from[id];
    sound &= IsWeight(weight);
    has_zeros |= weight == 0;
  });
  if (!sound) RefuseBadWeight(adjacency, WeightColumn(copy), of_type);
  adjacency.has_zeros = has_zeros;
  return copy;
}

}  // namespace

Rows Adjacency::rows() const {
  Rows rows;
  rows.indptr = View(csr.indptr);
  rows.indices = Ids(csr.indices);
  rows.edge_ids = Ids(csr.edge_ids);
  rows.sums = View<uint64_t>(lazy ? lazy->OnHost().sums : sums);
  rows.has_zeros = has_zeros;
  rows.by_time = View<uint64_t>(lazy ? lazy->OnHost().by_time : by_time);
  rows.in_time_order = lazy ? lazy->OnHost().in_time_order : in_time_order;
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

EdgeIndex BuildOnHost(const IndexSource& source) {
  Adjacency adjacency = source.adjacency;
  if (adjacency.times) adjacency.by_time = IndexOfTimes(adjacency);
  return {adjacency.by_time,
          source.weights ? IndexOfWeights(adjacency, source.weights) : Array()};
}

void IndexTimes(Adjacency& adjacency, const Array& times, bool on_nodes) {
  adjacency.clock = ClockFor(TimeColumn(times), times.rows());
  adjacency.times = times;
  adjacency.times_on_nodes = on_nodes;
  adjacency.lazy = std::make_shared<LazyIndex>(IndexSource{adjacency});
  if (adjacency.clock.shift == 0) adjacency.times = {};
}

void IndexWeights(Adjacency& adjacency, const Array& weights,
                  std::string_view of_type) {
  CheckVector("weight", weights, adjacency.csr.indices.rows());
  IndexSource source = adjacency.lazy ? adjacency.lazy->source().value()
                                      : IndexSource{adjacency};
  switch (weights.dtype()) {
    case DType::kUInt8:
      source.weights = CopyWeights<uint8_t>(adjacency, weights, of_type);
      break;
    case DType::kFloat32:
      source.weights = CopyWeights<float>(adjacency, weights, of_type);
      break;
    case DType::kFloat64:
      source.weights = CopyWeights<double>(adjacency, weights, of_type);
      break;
    default:
      Fail<std::invalid_argument>("weight has dtype ", Name(weights.dtype()),
                                  "; use float32, float64 or a uint8 mask");
  }
  adjacency.has_weights = weights.dtype() != DType::kUInt8;
  adjacency.lazy = std::make_shared<LazyIndex>(std::move(source));
}

}  // namespace graph::detail
