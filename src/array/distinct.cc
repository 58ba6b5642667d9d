#include "array/parallel/distinct.h"

#include <algorithm>

#include "runtime/polling.h"

namespace graph::detail {
namespace {

// One thread meets the ids in their order, so a cell can hold the final number.
template <typename Id>
Distinct FindDistinctOnCpu(StreamContext& ctx, Span<Id> ids) {
  const IdCells cells(ids.size());
  const Scratch<int32_t> cell_memory(ctx, "distinct cells", cells.size());
  const Scratch<int64_t> seen_memory(ctx, "ids seen", ids.size());
  const auto numbers = cell_memory.span();
  const auto seen = seen_memory.span();
  std::fill(numbers.begin(), numbers.end(), -1);
  Distinct result{{}, NewIds(ctx, "inverse", ids.size())};
  const auto inverse = View(result.inverse);
  int32_t count = 0;
  for (int64_t i = 0; i < ids.size(); ++i) {
    PollAt(i);
    int64_t cell = cells.First(ids[i]);
    while (numbers[cell] >= 0 && seen[numbers[cell]] != ids[i]) {
      cell = cells.Next(cell);
    }
    if (numbers[cell] < 0) {
      seen[count] = ids[i];
      numbers[cell] = count++;
    }
    inverse[i] = numbers[cell];
  }
  result.ids = NewIds(ctx, "distinct ids", count);
  std::copy_n(seen.begin(), count, View(result.ids).begin());
  return result;
}

}  // namespace

std::vector<Distinct> FindDistinct(StreamContext& ctx,
                                   const std::vector<Array>& vectors) {
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) return FindDistinctOnCuda(ctx, vectors);
#endif
  if (!ctx.device().is_cpu()) {
    return FindDistinctWith<HostExecutor>(ctx, vectors);
  }
  std::vector<Distinct> results;
  results.reserve(vectors.size());
  for (const Array& vector : vectors) {
    results.push_back(DispatchIds(
        vector, [&](auto ids) { return FindDistinctOnCpu(ctx, ids); }));
  }
  return results;
}

}  // namespace graph::detail
