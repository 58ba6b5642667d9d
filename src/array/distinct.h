#pragma once

#include <vector>

#include "array/arrays.h"

namespace graph::detail {

/// Vectors of kInt64 for which ids[inverse[i]] is item i of the input.
struct Distinct {
  Array ids;  ///< Each once, in order of first appearance.
  Array inverse;
};

/// For vectors of fewer than 2^31 ids on the context's device. On a GPU it
/// waits once for all of them.
std::vector<Distinct> FindDistinct(StreamContext& ctx,
                                   const std::vector<Array>& vectors);

std::vector<Distinct> FindDistinctOnCuda(StreamContext& ctx,
                                         const std::vector<Array>& vectors);

}  // namespace graph::detail
