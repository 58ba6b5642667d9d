#include "array/parallel/reduce.h"
#include "runtime/cuda/executor.cuh"

namespace graph::detail {

void ReduceOnCuda(StreamContext& ctx, const ReduceJob& job,
                  const RowCache& cache) {
  ReduceByWarps<CudaExecutor>(ctx, job, cache);
}

}  // namespace graph::detail
