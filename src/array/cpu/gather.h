#pragma once

#include "graph/rows.h"
#include "runtime/span.h"

namespace graph::detail {

/// Sets contiguous `out` to table[index]. All three are on the CPU.
void GatherOnCpu(const Array& table, const Array& index, const Array& out);

/// Sets `out` to the values of `numbers`.
void WidenOnCpu(Encoding encoding, const std::byte* numbers, Span<float> out);

/// Does both in one pass, and returns true, where that is faster.
bool GatherWidenedOnCpu(const Array& table, const Array& index,
                        Encoding encoding, const Array& out);

/// The vector instructions that the gather uses on this processor.
const char* GatherInstructions();

}  // namespace graph::detail
