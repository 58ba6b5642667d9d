#include "array/parallel/distinct.h"
#include "array/parallel/ragged.h"
#include "runtime/cuda/executor.cuh"

namespace graph::detail {

std::vector<Distinct> FindDistinctOnCuda(StreamContext& ctx,
                                         const std::vector<Array>& vectors) {
  return FindDistinctWith<CudaExecutor>(ctx, vectors);
}

std::vector<Ragged> GatherRaggedOnCuda(StreamContext& ctx,
                                       const std::vector<RaggedJob>& jobs) {
  return GatherRaggedWith<CudaExecutor>(ctx, jobs);
}

}  // namespace graph::detail
