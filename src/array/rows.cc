#include "graph/rows.h"

#include "array/encodings.h"
#include "array/kernels.h"

namespace graph {
namespace detail {
namespace {

void CheckTable(const StreamContext& ctx, const char* name,
                const Array& table) {
  GRAPH_CHECK_ARG(table, name, " is absent; give an array");
  GRAPH_CHECK_ARG(table.device() == ctx.device(), name, " is on ",
                  table.device().name(), "; move it to ", ctx.device().name());
}

void InspectIndex(StreamContext& ctx, const Array& table, const Array& index) {
  if (!IsChecked()) return;
  try {
    CheckIds(ctx, "index", index, table.rows(), "rows");
  } catch (const std::out_of_range& error) {
    Fail<MemoryFault>("a bad index in stage 'gather': ", error.what());
  }
}

Array NewWidened(StreamContext& ctx, const Array& table, int64_t rows,
                 Encoding encoding) {
  const int64_t cols = table.shape().row_bytes() / BytesOf(encoding);
  return NewArray(ctx, "widened rows", {DType::kFloat32, rows, cols});
}

}  // namespace

Array GatherRows(StreamContext& ctx, const Array& table, const RowIndex& index,
                 const RowCache& cache, Use use) {
  InspectIndex(ctx, table, index.ids);
  Shape shape = table.shape();
  shape.rows = index.ids.rows();
  Array out = NewArray(ctx, "gathered rows", shape, use);
  if (shape.bytes() > 0) {
    ArrayKernelsOf(ctx).Gather(ctx, table, index, out, cache);
  }
  return out;
}

Array WidenRows(StreamContext& ctx, const Array& rows, Encoding encoding) {
  Array out = NewWidened(ctx, rows, rows.rows(), encoding);
  ArrayKernelsOf(ctx).Widen(ctx, rows, encoding, View<float>(out));
  ctx.Keep(rows.buffer());
  return out;
}

Array GatherWidened(StreamContext& ctx, const Array& table,
                    const RowIndex& index, Encoding encoding,
                    const RowCache& cache) {
  InspectIndex(ctx, table, index.ids);
  Array out = NewWidened(ctx, table, index.ids.rows(), encoding);
  if (out.shape().bytes() > 0) {
    ArrayKernelsOf(ctx).GatherWidened(ctx, table, index, encoding, out, cache);
  }
  return out;
}

}  // namespace detail

Array GatherRows(Context& context, const Array& table, const Array& index) {
  detail::StreamContext& ctx = context.stream_context();
  detail::CheckTable(ctx, "table", table);
  detail::CheckIds(ctx, "index", index, table.rows(), "rows");
  Array out = detail::GatherRows(ctx, table, index);
  ctx.EndStage("gather");
  return out;
}

void ScatterRows(Context& context, const Array& table, const Array& index,
                 const Array& rows) {
  detail::StreamContext& ctx = context.stream_context();
  detail::CheckTable(ctx, "table", table);
  detail::CheckTable(ctx, "rows", rows);
  detail::CheckIds(ctx, "index", index, table.rows(), "rows");
  GRAPH_CHECK_ARG(rows.dtype() == table.dtype() &&
                      rows.shape().cols == table.shape().cols &&
                      rows.rows() == index.rows(),
                  "rows has ", rows.rows(), " rows of ",
                  rows.shape().row_bytes(), " bytes; give ", index.rows(),
                  " rows of the table's dtype and width");
  if (rows.shape().bytes() == 0) return;
  detail::ArrayKernelsOf(ctx).Scatter(ctx, table, index, rows);
  ctx.EndStage("scatter");
}

}  // namespace graph
