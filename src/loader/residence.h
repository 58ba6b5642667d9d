// Long-lived host arrays, made readable for a GPU. Loaders that ask for the
// same array share one copy, or one pinning.
#pragma once

#include "loader/writes.h"
#include "runtime/pinning.h"

namespace graph::detail {

/// `source` as the context's GPU reads it under `placement`, which is kDevice
/// or kPinned. Absent if pinning is refused. Waits. @throws OutOfMemory
Array MakeResident(StreamContext& ctx, const Versioned& source,
                   Placement placement, PinLimit limit);

/// What MakeResident would use again, or null. It lasts while it is held.
std::shared_ptr<Buffer> FindResident(Device device, const Versioned& source,
                                     Placement placement);

}  // namespace graph::detail
