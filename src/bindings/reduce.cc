#include "array/reduce.h"

#include "array/cpu/paged.h"
#include "bindings/bindings.h"

namespace graph::bindings {
namespace {

// A `version` that is new to a paged table drops its cached rows.
Array ReduceChecked(Context& context, const Array& table, uint64_t version,
                    std::optional<Encoding> encoding, const Array& indptr,
                    const Array& indices, Reduction reduction) {
  detail::StreamContext& ctx = context.stream_context();
  detail::CheckCsr(ctx, {indptr.rows() - 1, table.rows(), indptr, indices});
  detail::NoteVersion(table, version);
  return detail::ReduceRows(ctx, table, encoding, {indptr, indices}, reduction);
}

}  // namespace

void BindReduce(py::module_& module) {
  module.def("reduce_rows", &ReduceChecked, ReleasesGil());
}

}  // namespace graph::bindings
