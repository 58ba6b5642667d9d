#include "sampling/parallel/driver.h"

#include "sampling/cpu/expand.h"

namespace graph::detail {
namespace {

// Walks and reverse edges gain nothing from a second implementation.
class CpuDriver : public ParallelDriver<HostExecutor> {
 public:
  Subgraph Expand(Lane& lane, const Plan& plan,
                  const Request& request) const override {
    return ExpandOnCpu(lane, plan, request);
  }
};

}  // namespace

const Driver& DriverOf(const Lane& lane) {
  static constexpr CpuDriver kCpu;
  static constexpr ParallelDriver<HostExecutor> kParallel;
#ifdef GRAPH_CUDA
  if (lane.backend().is_cuda()) return CudaDriver();
#endif
  if (lane.device().is_cpu()) return kCpu;
  return kParallel;
}

}  // namespace graph::detail
