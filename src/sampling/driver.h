#pragma once

#include <memory>

#include "sampling/hop_loop.h"
#include "sampling/padding.h"
#include "sampling/rules/walk.h"

namespace graph::detail {

struct Blanks;
struct ImportancePlan;

struct WalkPlan {
  int64_t length;
  std::vector<int> metapath;
  WalkBias bias;
};

struct HistoryPlan {
  std::vector<int64_t> fanouts;
  bool most_recent;
};

/// The sampling kernels of one kind of device. A job's arrays are on it.
class Driver {
 public:
  virtual std::unique_ptr<HopDriver> StartHops(const BatchJob& job) const = 0;
  virtual void AddReverses(StreamContext& ctx, const Plan& plan,
                           Subgraph& subgraph) const = 0;
  virtual Array Walk(const BatchJob& job, const WalkPlan& walk) const = 0;
  virtual Subgraph Importance(const BatchJob& job,
                              const ImportancePlan& importance) const = 0;
  virtual Subgraph Histories(const BatchJob& job,
                             const HistoryPlan& history) const = 0;
  /// A copy of `ids` on scratch memory, with 0 for each -1.
  virtual Array CloseGaps(StreamContext& ctx, const Array& ids) const = 0;
  /// Clears the contiguous `rows` whose id is -1.
  virtual void ZeroGaps(StreamContext& ctx, const Array& ids,
                        const Array& rows) const = 0;
  /// Pads a settled batch in kCoo.
  virtual void Pad(StreamContext& ctx, const Plan& plan, const HopSizes& sizes,
                   Sampled& sampled) const = 0;

 protected:
  ~Driver() = default;
};

const Driver& CudaDriver();
const Driver& DriverOf(const StreamContext& ctx);

/// Samples on the context's device, where `placed` has the arrays of `host`.
/// With `blanks`, the seeds are from Source::DrawWithBlanks.
Sampled Sample(StreamContext& ctx, const Plan& host, const Plan& placed,
               const Seeds& seeds, BatchKey key, Output output = {},
               const Blanks* blanks = nullptr);

/// Checked mode's test of a driver's result. @throws MemoryFault
void CheckSubgraph(StreamContext& ctx, const Plan& plan,
                   const Subgraph& subgraph);

}  // namespace graph::detail
