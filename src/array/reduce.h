// The reduction of groups of a table's rows, each to one row, without a copy of
// the rows in between.
#pragma once

#include <optional>

#include "array/kernels.h"

namespace graph::detail {

/// Groups of rows. Segment s is index[indptr[s]] up to index[indptr[s + 1]].
struct Segments {
  Array indptr;  ///< kInt64, rising from any start.
  Array index;   ///< kInt32 or kInt64 rows of the table.
  /// If set, how many segments are live, in the memory of the context's device.
  /// The offsets of the others are not read.
  const int64_t* count = nullptr;
};

/// Returns kFloat32 [segments, width], in which the rows of segments that are
/// not live are left alone. The table's rows are numbers of `encoding`, or else
/// floats, and need not be aligned. Only a GPU uses `cache`. Checks nothing,
/// never waits, and is one launch.
///
/// Every device gives the same bits. Rows are taken in the order of the index,
/// in float32, and a mean is one division at the end. An empty segment gives
/// zeros. Every zero comes out as +0, and every NaN as 0x7FC00000. A NaN among
/// the rows is their maximum.
Array ReduceRows(StreamContext& ctx, const Array& table,
                 std::optional<Encoding> encoding, const Segments& segments,
                 Reduction reduction, const RowCache& cache = {});

/// The arguments of ReduceRows and its output, which is not empty.
struct ReduceJob {
  const Array& table;
  std::optional<Encoding> encoding;
  const Segments& segments;
  Reduction reduction;
  const Array& out;
};

/// Uses vectors of at most `most_lanes` floats, where the processor has them.
void ReduceOnCpu(StreamContext& ctx, const ReduceJob& job, int most_lanes = 16);
void ReduceOnCuda(StreamContext& ctx, const ReduceJob& job,
                  const RowCache& cache);

}  // namespace graph::detail
