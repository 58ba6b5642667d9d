#pragma once

#include "sampling/parallel/expand.h"
#include "sampling/parallel/reverses.h"
#include "sampling/parallel/walk.h"

namespace graph::detail {

template <typename Executor>
class ParallelDriver : public Driver {
 public:
  Subgraph Expand(StreamContext& ctx, const Plan& plan,
                  const Request& request) const override {
    return ParallelExpansion<Executor>(ctx, plan, request).Run();
  }

  void AddReverses(StreamContext& ctx, const Plan& plan,
                   Subgraph& subgraph) const override {
    AddReverseEdges<Executor>(ctx, plan, subgraph);
  }

  Array Walk(StreamContext& ctx, const Plan& plan,
             const Request& request) const override {
    return RunWalks<Executor>(ctx, plan, request);
  }
};

}  // namespace graph::detail
