// A scan of the chosen rows' lengths gives the new offsets. Each item of the
// result then finds its row by a search in them, so that work is even however
// long the rows are, and the plain gather moves the items.
#pragma once

#include "array/kernels.h"
#include "array/ragged.h"
#include "runtime/executor.h"

namespace graph::detail {

template <typename Executor>
Array GatherOffsets(StreamContext& ctx, const RaggedJob& job) {
  const Ids rows(job.index);
  const auto bounds = View<const int64_t>(job.table.offsets);
  Array result = NewIds(ctx, "ragged offsets", rows.size() + 1);
  const auto offsets = View(result);
  Executor::ForEach(
      ctx, "count items", offsets.size(), [=] GRAPH_KERNEL(int64_t i) {
        offsets[i] =
            i < rows.size() ? bounds[rows[i] + 1] - bounds[rows[i]] : 0;
      });
  Executor::ExclusiveSum(ctx, offsets);
  return result;
}

template <typename Executor>
Array GatherItems(StreamContext& ctx, const RaggedJob& job,
                  Span<const int64_t> offsets, int64_t count) {
  const Ids rows(job.index);
  const auto bounds = View<const int64_t>(job.table.offsets);
  const Array index = NewIds(ctx, "item positions", count, Use::kScratch);
  const auto positions = View(index);
  Executor::ForEach(ctx, "find items", count, [=] GRAPH_KERNEL(int64_t i) {
    const int64_t row = CountBelow(offsets, i + 1) - 1;
    positions[i] = bounds[rows[row]] + i - offsets[row];
  });
  return GatherRows(ctx, job.table.values, index);
}

template <typename Executor>
std::vector<Ragged> GatherRaggedWith(StreamContext& ctx,
                                     const std::vector<RaggedJob>& jobs) {
  std::vector<Ragged> results;
  const Scratch<int64_t> totals(ctx, "item counts", std::ssize(jobs));
  for (int64_t n = 0; n < totals.size(); ++n) {
    results.push_back({{}, GatherOffsets<Executor>(ctx, jobs[n])});
    CopyItems(ctx, View(results[n].offsets).subspan(jobs[n].index.rows(), 1),
              totals.span().subspan(n, 1));
  }
  const std::vector<int64_t> counts = Download(ctx, totals.span());
  for (int64_t n = 0; n < totals.size(); ++n) {
    results[n].values = GatherItems<Executor>(
        ctx, jobs[n], View(results[n].offsets), counts[n]);
  }
  return results;
}

}  // namespace graph::detail
