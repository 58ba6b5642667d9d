// Stands in for the header of this name, whose kernels need nvcc, so that the
// host compiler can build executor.cu.
#pragma once

#include "runtime/cuda/status.h"
#include "runtime/executor.h"

namespace graph::detail {

struct CudaExecutor {
  static void ExclusiveSum(StreamContext& ctx, Span<int64_t> values);
  static void SortPairs(StreamContext& ctx, Span<int64_t> keys,
                        Span<int64_t> values, int64_t largest);
};

}  // namespace graph::detail
