// Gather and scatter of whole rows. All arrays are on the context's device, and
// `index` is a vector of kInt32 or kInt64. Both check the index first, and so
// wait for the stream; they throw std::invalid_argument or std::out_of_range.
#pragma once

#include "graph/array.h"

namespace graph {

/// How the bytes of a table stand for numbers that a float holds exactly.
/// kFloat8E4M3 is the kind without infinities.
enum class Encoding : uint8_t {
  kFloat16,
  kBFloat16,
  kFloat8E4M3,
  kFloat8E5M2,
  kInt8,
  kUInt8
};

/// How several rows become one, column by column.
enum class Reduction : uint8_t { kMean, kSum, kMax };

/// Returns table[index].
Array GatherRows(Context& context, const Array& table, const Array& index);

/// Sets table[index] = rows. Where an index repeats, its last row wins. A bad
/// index writes nothing. `rows` must not overlap `table`.
void ScatterRows(Context& context, const Array& table, const Array& index,
                 const Array& rows);

}  // namespace graph
