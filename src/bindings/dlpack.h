#pragma once

#include "bindings/bindings.h"

namespace graph::bindings {

/// A DLPack capsule for the bytes of a contiguous array, as one dimension. Its
/// deleter touches no Python object, so any thread may run it.
py::capsule ToDlpack(const Array& array);

}  // namespace graph::bindings
