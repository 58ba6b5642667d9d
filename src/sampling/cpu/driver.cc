#include "sampling/parallel/driver.h"

#include "sampling/cpu/hops.h"
#include "sampling/cpu/visits.h"

namespace graph::detail {
namespace {

// Only hops and rankings gain from a second implementation.
class CpuDriver : public ParallelDriver<HostExecutor> {
 public:
  std::unique_ptr<HopDriver> StartHops(const BatchJob& job) const override {
    return std::make_unique<CpuHops>(job);
  }

  Subgraph Importance(const BatchJob& job,
                      const ImportancePlan& importance) const override {
    return RunImportance<HostExecutor>(
        job, importance,
        [](StreamContext&, const VisitRule& rule, Span<const Rows> path,
           Key key, Span<const int64_t> sources,
           const Rankings& out) { RankVisits(rule, path, key, sources, out); });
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
