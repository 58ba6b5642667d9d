#include "graph/rows.h"

#include "array/kernels.h"

namespace graph {
namespace detail {
namespace {

void CheckTable(const Lane& lane, const char* name, const Array& table) {
  GRAPH_CHECK_ARG(table, name, " is absent; give an array");
  GRAPH_CHECK_ARG(table.device() == lane.device(), name, " is on ",
                  table.device().name(), "; move it to ", lane.device().name());
}

}  // namespace

Array GatherRows(Lane& lane, const Array& table, const Array& index,
                 const RowCache& cache, Use use) {
  if (IsChecked()) {
    try {
      CheckIds(lane, "index", index, table.rows(), "rows");
    } catch (const std::out_of_range& error) {
      Fail<MemoryFault>("a bad index in stage 'gather': ", error.what());
    }
  }
  Shape shape = table.shape();
  shape.rows = index.rows();
  Array out = NewArray(lane, "gathered rows", shape, use);
  if (shape.bytes() > 0) {
    ArrayKernelsOf(lane).Gather(lane, table, index, out, cache);
  }
  return out;
}

}  // namespace detail

Array GatherRows(Context& context, const Array& table, const Array& index) {
  detail::Lane& lane = context.lane();
  detail::CheckTable(lane, "table", table);
  detail::CheckIds(lane, "index", index, table.rows(), "rows");
  Array out = detail::GatherRows(lane, table, index);
  lane.EndStage("gather");
  return out;
}

void ScatterRows(Context& context, const Array& table, const Array& index,
                 const Array& rows) {
  detail::Lane& lane = context.lane();
  detail::CheckTable(lane, "table", table);
  detail::CheckTable(lane, "rows", rows);
  detail::CheckIds(lane, "index", index, table.rows(), "rows");
  GRAPH_CHECK_ARG(rows.dtype() == table.dtype() &&
                      rows.shape().cols == table.shape().cols &&
                      rows.rows() == index.rows(),
                  "rows has ", rows.rows(), " rows of ",
                  rows.shape().row_bytes(), " bytes; give ", index.rows(),
                  " rows of the table's dtype and width");
  if (rows.shape().bytes() == 0) return;
  detail::ArrayKernelsOf(lane).Scatter(lane, table, index, rows);
  lane.EndStage("scatter");
}

}  // namespace graph
