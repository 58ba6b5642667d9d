#include "runtime/cuda/executor.cuh"
#include "sampling/parallel/driver.h"

namespace graph::detail {

const Driver& CudaDriver() {
  static constexpr ParallelDriver<CudaExecutor> kDriver;
  return kDriver;
}

}  // namespace graph::detail
