#include "sampling/parallel/driver.h"

#include "sampling/cpu/expand.h"

namespace graph::detail {
namespace {

// Walks and reverse edges gain nothing from a second implementation.
class CpuDriver : public ParallelDriver<HostExecutor> {
 public:
  Subgraph Expand(StreamContext& ctx, const Plan& plan,
                  const Request& request) const override {
    return ExpandOnCpu(ctx, plan, request);
  }
};

}  // namespace

const Driver& DriverOf(const StreamContext& ctx) {
  static constexpr CpuDriver kCpu;
  static constexpr ParallelDriver<HostExecutor> kParallel;
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) return CudaDriver();
#endif
  if (ctx.device().is_cpu()) return kCpu;
  return kParallel;
}

}  // namespace graph::detail
