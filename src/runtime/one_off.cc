#include "runtime/one_off.h"

#include <tuple>

#include "runtime/executor.h"

namespace graph::detail {

void SortByKey(StreamContext& ctx, Span<uint64_t> keys, Span<int64_t> values) {
  if (keys.empty()) return;
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) return CudaSortByKey(ctx, keys, values);
#endif
  HostExecutor::ForEach(ctx, "sort by key", 1, [=](int64_t) {
    std::vector<std::pair<uint64_t, int64_t>> pairs(keys.size());
    for (int64_t i = 0; i < keys.size(); ++i) pairs[i] = {keys[i], values[i]};
    std::ranges::stable_sort(pairs, {}, [](auto pair) { return pair.first; });
    for (int64_t i = 0; i < keys.size(); ++i) {
      std::tie(keys[i], values[i]) = pairs[i];
    }
  });
}

void SumByKey(StreamContext& ctx, Span<const uint64_t> keys,
              Span<uint64_t> values) {
  if (keys.empty()) return;
  if (keys.size() > kMostForThrust) {
    Fail<OutOfMemory>("a GPU sums at most 2^30 values by key, not ",
                      keys.size());
  }
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) return CudaSumByKey(ctx, keys, values);
#endif
  HostExecutor::ForEach(ctx, "sum by key", 1, [=](int64_t) {
    for (int64_t i = 1; i < keys.size(); ++i) {
      if (keys[i] == keys[i - 1]) values[i] += values[i - 1];
    }
  });
}

}  // namespace graph::detail
