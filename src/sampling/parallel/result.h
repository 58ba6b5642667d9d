#pragma once

#include "sampling/parallel/batch_state.h"
#include "sampling/parallel/writers.h"

namespace graph::detail {

/// A batch's result, and the launches that fill it.
struct ParallelResult {
  Sampled sampled;
  std::vector<WriteBatch> launches;
};

/// Allocates a batch's nodes and its picks, in the job's Output. It waits for
/// the counts, unless the job allows bounds and earlier batches came near them.
ParallelResult LayOutPicks(const BatchJob& job, DriverMemory& memory,
                           BatchCounts counts);

/// The same without edges, for counts that have been read.
ParallelResult LayOutNodes(const BatchJob& job, DriverMemory& memory,
                           const BatchCounts& counts);

}  // namespace graph::detail
