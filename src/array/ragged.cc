#include "array/parallel/ragged.h"

#include <algorithm>

#include "array/cpu/paged.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

// The items of a row lie together, so one thread copies them at once.
Array CopyRuns(StreamContext& ctx, const RaggedJob& job,
               Span<const int64_t> offsets) {
  constexpr int64_t kRowsAhead = 16;
  const Ids rows(job.index);
  const auto bounds = View<const int64_t>(job.table.offsets);
  Shape shape = job.table.values.shape();
  shape.rows = offsets[rows.size()];
  Array out = NewArray(ctx, "gathered items", shape);
  const std::byte* items = job.table.values.data();
  const int64_t bytes = shape.row_bytes();
  for (int64_t i = 0; i < rows.size(); ++i) {
    PollAt(i);
    const int64_t later = rows[std::min(i + kRowsAhead, rows.size() - 1)];
    __builtin_prefetch(items + bounds[later] * bytes);
    std::copy_n(items + bounds[rows[i]] * bytes,
                (offsets[i + 1] - offsets[i]) * bytes,
                out.data() + offsets[i] * bytes);
  }
  return out;
}

Ragged GatherRaggedOnCpu(StreamContext& ctx, const RaggedJob& job) {
  const Array offsets = GatherOffsets<HostExecutor>(ctx, job);
  const Array& values = job.table.values;
  if (values.is_contiguous() && !IsPaged(values)) {
    return {CopyRuns(ctx, job, View(offsets)), offsets};
  }
  const int64_t count = View(offsets)[job.index.rows()];
  return {GatherItems<HostExecutor>(ctx, job, View(offsets), count), offsets};
}

}  // namespace

void CheckRagged(const Ragged& table, int64_t rows) {
  const Array& offsets = table.offsets;
  GRAPH_CHECK_ARG(offsets.device().is_cpu() && table.values.device().is_cpu(),
                  "a ragged table is on a GPU; give it on the CPU");
  GRAPH_CHECK_ARG(offsets.dtype() == DType::kInt64 &&
                      offsets.shape().cols == Shape::kVector &&
                      offsets.is_contiguous() && offsets.rows() == rows + 1,
                  "a ragged table has ", offsets.rows(), " offsets; give ",
                  rows + 1, " of int64");
  const auto bounds = View(offsets);
  GRAPH_CHECK_ARG(bounds[0] == 0 && bounds[rows] == table.values.rows() &&
                      std::is_sorted(bounds.begin(), bounds.end()),
                  "the offsets of a ragged table must rise from 0 to ",
                  table.values.rows(),
                  "; if it is in a store, that is damaged");
}

std::vector<Ragged> GatherRagged(StreamContext& ctx,
                                 const std::vector<RaggedJob>& jobs) {
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) return GatherRaggedOnCuda(ctx, jobs);
#endif
  if (!ctx.device().is_cpu()) return GatherRaggedWith<HostExecutor>(ctx, jobs);
  std::vector<Ragged> results;
  results.reserve(jobs.size());
  for (const RaggedJob& job : jobs) {
    results.push_back(GatherRaggedOnCpu(ctx, job));
  }
  return results;
}

}  // namespace graph::detail
