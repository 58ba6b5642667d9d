#pragma once

#include <vector>

#include "array/arrays.h"

namespace graph::detail {

/// Rows of unequal length: row i is rows offsets[i] up to offsets[i + 1] of
/// `values`. The offsets are a vector of kInt64.
struct Ragged {
  Array values;
  Array offsets;
};

/// Requires CPU offsets for `rows` rows, that rise from 0 to the values' end.
/// @throws std::invalid_argument
void CheckRagged(const Ragged& table, int64_t rows);

struct RaggedJob {
  Ragged table;
  Array index;  ///< The rows to take. They are not checked.
};

/// Each job's rows. On a GPU it waits once for all of them, for their sizes.
std::vector<Ragged> GatherRagged(StreamContext& ctx,
                                 const std::vector<RaggedJob>& jobs);

std::vector<Ragged> GatherRaggedOnCuda(StreamContext& ctx,
                                       const std::vector<RaggedJob>& jobs);

}  // namespace graph::detail
