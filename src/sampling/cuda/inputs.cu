// The kernels that make what the driver reads: indexes, and a batch's request.
#include "runtime/cuda/executor.cuh"
#include "sampling/parallel/index.h"
#include "sampling/parallel/request.h"

namespace graph::detail {

EdgeIndex CudaBuildIndex(StreamContext& ctx, const IndexSource& source,
                         Span<const int64_t> indptr, int64_t piece) {
  return BuildIndex<CudaExecutor>(ctx, source, indptr, piece);
}

Request CudaFinishRequest(const RequestJob& job, Request request,
                          const ExcludedByType& excluded) {
  return ParallelRequest<CudaExecutor>(job, std::move(request))
      .Finish(excluded);
}

}  // namespace graph::detail
