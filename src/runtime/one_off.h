// Sorts and scans for work that a GPU does once, such as building an index. On
// CUDA they are Thrust's, which allocates for each call. They only queue work.
#pragma once

#include "runtime/span.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// The Thrust of the oldest CUDA that we accept counts items in an int, and
/// goes wrong somewhat before that overflows.
inline constexpr int64_t kMostForThrust = int64_t{1} << 30;

/// Sorts `keys`, and `values` with them. Equal keys keep their order.
void SortByKey(StreamContext& ctx, Span<uint64_t> keys, Span<int64_t> values);

/// Adds to each value those before it in its run of equal keys.
/// @throws OutOfMemory for more than kMostForThrust.
void SumByKey(StreamContext& ctx, Span<const uint64_t> keys,
              Span<uint64_t> values);

void CudaSortByKey(StreamContext& ctx, Span<uint64_t> keys,
                   Span<int64_t> values);
void CudaSumByKey(StreamContext& ctx, Span<const uint64_t> keys,
                  Span<uint64_t> values);

}  // namespace graph::detail
