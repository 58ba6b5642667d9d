// Long-lived host arrays, made readable for a GPU. Loaders that ask for the
// same version of an array share one copy, or one pinning.
#pragma once

#include "graph/loader.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// `array` as the context's GPU reads it under `placement`, which is kDevice or
/// kPinned. Absent if pinning is refused. Waits. @throws OutOfMemory
Array MakeResident(StreamContext& ctx, const Array& array, uint64_t version,
                   Placement placement);

/// What MakeResident would return, if it exists already.
Array FindResident(Device device, const Array& array, uint64_t version,
                   Placement placement);

}  // namespace graph::detail
