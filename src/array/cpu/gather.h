#pragma once

#include "graph/array.h"

namespace graph::detail {

/// Sets contiguous `out` to table[index]. All three are on the CPU.
void GatherOnCpu(const Array& table, const Array& index, const Array& out);

/// The vector instructions that the gather uses on this processor.
const char* GatherInstructions();

}  // namespace graph::detail
