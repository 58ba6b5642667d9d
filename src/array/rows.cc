#include "graph/rows.h"

#include "array/cpu/gather.h"
#include "array/encodings.h"
#include "array/kernels.h"

namespace graph {
namespace detail {
namespace {

void CheckTable(const Lane& lane, const char* name, const Array& table) {
  GRAPH_CHECK_ARG(table, name, " is absent; give an array");
  GRAPH_CHECK_ARG(table.device() == lane.device(), name, " is on ",
                  table.device().name(), "; move it to ", lane.device().name());
}

void InspectIndex(Lane& lane, const Array& table, const Array& index) {
  if (!IsChecked()) return;
  try {
    CheckIds(lane, "index", index, table.rows(), "rows");
  } catch (const std::out_of_range& error) {
    Fail<MemoryFault>("a bad index in stage 'gather': ", error.what());
  }
}

Array NewWidened(Lane& lane, const Array& table, int64_t rows,
                 Encoding encoding) {
  const int64_t cols = table.shape().row_bytes() / BytesOf(encoding);
  return NewArray(lane, "widened rows", {DType::kFloat32, rows, cols});
}

}  // namespace

Array GatherRows(Lane& lane, const Array& table, const Array& index,
                 const RowCache& cache, Use use) {
  InspectIndex(lane, table, index);
  Shape shape = table.shape();
  shape.rows = index.rows();
  Array out = NewArray(lane, "gathered rows", shape, use);
  if (shape.bytes() > 0) {
    ArrayKernelsOf(lane).Gather(lane, table, index, out, cache);
  }
  return out;
}

Array WidenRows(Lane& lane, const Array& rows, Encoding encoding) {
  Array out = NewWidened(lane, rows, rows.rows(), encoding);
  ArrayKernelsOf(lane).Widen(lane, rows, encoding, View<float>(out));
  lane.Keep(rows.buffer());
  return out;
}

Array GatherWidened(Lane& lane, const Array& table, const Array& index,
                    Encoding encoding) {
  InspectIndex(lane, table, index);
  Array out = NewWidened(lane, table, index.rows(), encoding);
  if (!GatherWidenedOnCpu(table, index, encoding, out)) {
    const Array rows = GatherRows(lane, table, index, {}, Use::kScratch);
    WidenOnCpu(encoding, rows.data(), View<float>(out));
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
