#pragma once

#include "sampling/parallel/expand.h"
#include "sampling/parallel/reverses.h"
#include "sampling/parallel/walk.h"

namespace graph::detail {

template <typename Executor>
class ParallelDriver : public Driver {
 public:
  Subgraph Expand(Lane& lane, const Plan& plan,
                  const Request& request) const override {
    return ParallelExpansion<Executor>(lane, plan, request).Run();
  }

  void AddReverses(Lane& lane, const Plan& plan,
                   Subgraph& subgraph) const override {
    AddReverseEdges<Executor>(lane, plan, subgraph);
  }

  Array Walk(Lane& lane, const Plan& plan,
             const Request& request) const override {
    return RunWalks<Executor>(lane, plan, request);
  }
};

}  // namespace graph::detail
