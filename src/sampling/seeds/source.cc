#include "sampling/seeds/source.h"

#include <algorithm>

#include "runtime/polling.h"

namespace graph::detail {

std::vector<Array*> NegativeInputs::Arrays() {
  std::vector<Array*> arrays;
  for (Group& g : groups) {
    for (Array* array :
         {&g.src.sums, &g.src.times, &g.dst.sums, &g.dst.times, &g.links.indptr,
          &g.links.indices, &g.edges.indptr, &g.edges.indices}) {
      if (*array) arrays.push_back(array);
    }
  }
  return arrays;
}

std::vector<std::vector<int64_t>> GroupBounds::Split(
    Span<const int64_t> positions) const {
  std::vector<std::vector<int64_t>> groups(ends_.size());
  for (int64_t i = 0; i < positions.size(); ++i) {
    PollAt(i);
    const int64_t position = positions[i];
    const int64_t group = CountBelow(SpanOf(ends_), position + 1);
    groups[group].push_back(position - (group > 0 ? ends_[group - 1] : 0));
  }
  return groups;
}

Array CopyTimes(const Array& times, int64_t count, const Array& first) {
  GRAPH_CHECK_ARG(!times == !first,
                  "some seeds have times and others none; give times to all");
  if (!times) return {};
  Array copy = times.Clone();
  CheckTimes("seed time", copy, count, IsFloat(first.dtype()));
  if (copy.dtype() == DType::kInt32) {
    const auto narrow = copy.values<int32_t>();
    return Array::Copy(std::vector<int64_t>(narrow.begin(), narrow.end()));
  }
  if (copy.dtype() == DType::kFloat32) {
    const auto narrow = copy.values<float>();
    return Array::Copy(std::vector<double>(narrow.begin(), narrow.end()));
  }
  return copy;
}

int64_t SeedLists::Add(int type, int64_t node, const Array& times,
                       int64_t item) {
  PollAt(std::ssize(nodes_[type]));
  if (times) {
    time_type_ = times.dtype();
    std::memcpy(&times_[type].emplace_back(), &View(times)[item],
                sizeof(int64_t));
  }
  nodes_[type].push_back(node);
  return std::ssize(nodes_[type]) - 1;
}

Seeds SeedLists::Finish() const {
  Seeds seeds;
  std::vector<int64_t> times;
  for (size_t type = 0; type < nodes_.size(); ++type) {
    seeds.nodes.push_back(nodes_[type].empty() ? Array()
                                               : Array::Copy(nodes_[type]));
    times.insert(times.end(), times_[type].begin(), times_[type].end());
  }
  if (time_type_) {
    seeds.times =
        Array::Borrow(times.data(), {*time_type_, std::ssize(times)}).Clone();
  }
  return seeds;
}

}  // namespace graph::detail
