#pragma once

#include <string_view>

#include "array/arrays.h"
#include "graph/rows.h"
#include "graph/sparse.h"

namespace graph::detail {

/// Copies of some rows of a table, in faster memory than the table's.
struct RowCache {
  static constexpr int64_t kCounters = 64;  // Spreads the atomic additions.

  Array slots = {};  ///< kInt32 for each row: its place in `rows`, or -1.
  Array rows = {};
  Array hits = {};  ///< kCounters of kInt64, whose sum counts the hits.
};

/// The rows to gather. If there is a `count`, it is in a GPU's memory, and only
/// so many of `ids` are read, and of the result's rows written.
struct RowIndex {
  RowIndex(Array ids, const int64_t* count = nullptr)
      : ids(std::move(ids)), count(count) {}

  Array ids;
  const int64_t* count;
};

/// The array kernels of one kind of device. They trust their input; the public
/// functions of the same names check it and say what they do.
class ArrayKernels {
 public:
  /// The position of the first id outside [0, limit), or -1. Waits.
  virtual int64_t FirstOutside(StreamContext& ctx, const Array& ids,
                               int64_t limit) const = 0;
  /// The first position whose id is less than the one before, or -1. Waits.
  virtual int64_t FirstDescent(StreamContext& ctx, const Array& ids) const = 0;

  /// For entries that are not sorted by row. Fills `csr`, whose arrays exist.
  virtual void GroupByRow(StreamContext& ctx, const Coo& coo,
                          const Csr& csr) const = 0;
  virtual void OffsetsOfSorted(StreamContext& ctx, const Array& rows,
                               const Array& indptr) const = 0;
  /// Sets `rows` to the row of each entry.
  virtual void ExpandOffsets(StreamContext& ctx, const Array& indptr,
                             const Array& rows) const = 0;
  virtual Csr SliceRows(StreamContext& ctx, const Csr& csr,
                        const Array& rows) const = 0;
  virtual Array Degrees(StreamContext& ctx, const Csr& csr) const = 0;
  virtual Array FindEdges(StreamContext& ctx, const Csr& csr, const Array& rows,
                          const Array& cols) const = 0;
  /// The number of entries in each of `rows`.
  virtual Array DegreesOf(StreamContext& ctx, const Csr& csr,
                          const Array& rows) const = 0;
  /// Whether there is an entry at each (rows[i], cols[i]), as kUInt8. Requires
  /// rows that are sorted by column.
  virtual Array HasEntries(StreamContext& ctx, const Csr& csr,
                           const Array& rows, const Array& cols) const = 0;

  /// Fills contiguous `out`. Only a GPU's kernels use `cache`.
  virtual void Gather(StreamContext& ctx, const Array& table,
                      const RowIndex& index, const Array& out,
                      const RowCache& cache) const = 0;
  virtual void GatherWidened(StreamContext& ctx, const Array& table,
                             const RowIndex& index, Encoding encoding,
                             const Array& out, const RowCache& cache) const = 0;
  /// Sets `out` to the values of the numbers in contiguous `rows`.
  virtual void Widen(StreamContext& ctx, const Array& rows, Encoding encoding,
                     Span<float> out) const = 0;
  virtual void Scatter(StreamContext& ctx, const Array& table,
                       const Array& index, const Array& rows) const = 0;

 protected:
  ~ArrayKernels() = default;
};

const ArrayKernels& CudaArrayKernels();
const ArrayKernels& ArrayKernelsOf(const StreamContext& ctx);

// The checks of the public boundary. `name` is the argument's, for the message.

/// A contiguous vector of ids, on the context's device.
void CheckIdVector(const StreamContext& ctx, std::string_view name,
                   const Array& ids);
/// As above, with every id in [0, limit). `things` is what they number.
void CheckIds(StreamContext& ctx, std::string_view name, const Array& ids,
              int64_t limit, std::string_view things);
void CheckCsr(StreamContext& ctx, const Csr& csr);
/// Checks CPU ids while it copies them to `dtype`, so that a later write to
/// `ids` cannot undo the check.
Array CopyChecked(std::string_view name, const Array& ids, int64_t limit,
                  std::string_view things, DType dtype = DType::kInt64);

// The public functions without their checks.

Csr CooToCsr(StreamContext& ctx, const Coo& coo);
Coo CsrToCoo(StreamContext& ctx, const Csr& csr);
Csr Transpose(StreamContext& ctx, const Csr& csr);
Array GatherRows(StreamContext& ctx, const Array& table, const RowIndex& index,
                 const RowCache& cache = {}, Use use = Use::kOutput);
/// Contiguous rows of numbers as rows of kFloat32.
Array WidenRows(StreamContext& ctx, const Array& rows, Encoding encoding);
/// WidenRows of GatherRows, in one pass.
Array GatherWidened(StreamContext& ctx, const Array& table,
                    const RowIndex& index, Encoding encoding,
                    const RowCache& cache = {});

}  // namespace graph::detail
