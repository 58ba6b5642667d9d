// Sparse matrix kernels. Ids are vectors of kInt32 or kInt64 on the context's
// device, and results are the same on every device. Each call checks its input,
// and so waits for the stream; it throws std::invalid_argument or
// std::out_of_range. Results may share arrays with their input.
#pragma once

#include <cstdint>

#include "graph/array.h"

namespace graph {

struct Coo {
  int64_t num_rows = 0;
  int64_t num_cols = 0;
  Array row = {};
  Array col = {};
  /// The id of each entry. Absent, an entry's id is its position.
  Array edge_ids = {};
};

struct Csr {
  int64_t num_rows = 0;
  int64_t num_cols = 0;
  /// kInt64. Row r holds the entries from indptr[r] up to indptr[r + 1].
  Array indptr = {};
  Array indices = {};
  /// The id of each entry. Absent, an entry's id is its position.
  Array edge_ids = {};
};

/// Groups the entries by row, keeping their order within each, and their ids.
Csr CooToCsr(Context& context, const Coo& coo);

Coo CsrToCoo(Context& context, const Csr& csr);

/// Swaps rows and columns. Each row of the result is sorted by column.
Csr Transpose(Context& context, const Csr& csr);

/// Sorts each row by column. Equal columns keep their order.
Csr SortColumns(Context& context, const Csr& csr);

/// The matrix whose row i is row `rows[i]` of `csr`, with the entries' ids.
Csr SliceRows(Context& context, const Csr& csr, const Array& rows);

/// The number of entries in each row, as kInt64.
Array Degrees(Context& context, const Csr& csr);

/// The id of the first entry at each (rows[i], cols[i]), or -1, as kInt64.
Array FindEdges(Context& context, const Csr& csr, const Array& rows,
                const Array& cols);

}  // namespace graph
