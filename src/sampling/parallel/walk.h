#pragma once

#include "runtime/executor.h"
#include "sampling/driver.h"

namespace graph::detail {

/// One kernel for each step, with a call for each walk: the reads of different
/// walks do not depend on each other, so even one CPU thread overlaps them.
template <typename Executor>
Array RunWalks(StreamContext& ctx, const Plan& plan, const Request& request,
               const WalkPlan& walk) {
  const auto starts =
      View(request.codes[plan.graph.src_type(walk.metapath[0])]);
  const int64_t width = walk.length + 1;
  Array walks = NewArray(ctx, "walks", {DType::kInt64, starts.size(), width});
  const auto nodes = View(walks);
  Executor::ForEach(
      ctx, "start walks", starts.size(),
      [=] GRAPH_KERNEL(int64_t i) { nodes[i * width] = starts[i]; });
  for (int64_t step = 0; step < walk.length && !starts.empty(); ++step) {
    const int type = walk.metapath[step % walk.metapath.size()];
    const WalkRule rule{plan.edges[type].rows(), walk.bias};
    const Key key = Key(request.key, Purpose::kWalks).With(step);
    Executor::ForEach(ctx, "walk", starts.size(), [=] GRAPH_KERNEL(int64_t i) {
      const int64_t at = i * width + step;
      const int64_t previous = step > 0 ? nodes[at - 1] : -1;
      nodes[at + 1] =
          nodes[at] < 0 ? -1 : rule.Step(key.With(i), previous, nodes[at]);
    });
  }
  return walks;
}

}  // namespace graph::detail
