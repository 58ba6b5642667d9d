#pragma once

#include "bindings/bindings.h"
#include "runtime/torch_adapter.h"

namespace graph::bindings {

/// A DLPack capsule for the bytes of a contiguous array. Its
/// deleter touches no Python object, so any thread may run it.
py::capsule ToDlpack(const Array& array, const detail::ByteShape& shape);

}  // namespace graph::bindings
