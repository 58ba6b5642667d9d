#include "array/parallel/kernels.h"
#include "runtime/cuda/executor.cuh"

namespace graph::detail {

const ArrayKernels& CudaArrayKernels() {
  static constexpr ParallelArrayKernels<CudaExecutor> kKernels;
  return kKernels;
}

}  // namespace graph::detail
