#pragma once

#include "sampling/parallel/gaps.h"
#include "sampling/parallel/history.h"
#include "sampling/parallel/hops.h"
#include "sampling/parallel/importance.h"
#include "sampling/parallel/pad.h"
#include "sampling/parallel/reverses.h"
#include "sampling/parallel/visits.h"
#include "sampling/parallel/walk.h"

namespace graph::detail {

template <typename Executor>
class ParallelDriver : public Driver {
 public:
  std::unique_ptr<HopDriver> StartHops(const BatchJob& job) const override {
    return std::make_unique<ParallelHops<Executor>>(job);
  }

  void AddReverses(StreamContext& ctx, const Plan& plan,
                   Subgraph& subgraph) const override {
    AddReverseEdges<Executor>(ctx, plan, subgraph);
  }

  Array Walk(const BatchJob& job, const WalkPlan& walk) const override {
    return RunWalks<Executor>(job.ctx, job.plan, job.request, walk);
  }

  Subgraph Importance(const BatchJob& job,
                      const ImportancePlan& importance) const override {
    return RunImportance<Executor>(job, importance,
                                   RankVisitsInParallel<Executor>);
  }

  Subgraph Histories(const BatchJob& job,
                     const HistoryPlan& history) const override {
    return RunHistories<Executor>(job, history);
  }

  Array CloseGaps(StreamContext& ctx, const Array& ids) const override {
    return CloseGapsOf<Executor>(ctx, ids);
  }

  void ZeroGaps(StreamContext& ctx, const Array& ids,
                const Array& rows) const override {
    ZeroGapsOf<Executor>(ctx, ids, rows);
  }

  void Pad(StreamContext& ctx, const Plan& plan, const HopSizes& sizes,
           Sampled& sampled) const override {
    PadBatch<Executor>(ctx, plan, sizes, sampled);
  }
};

}  // namespace graph::detail
