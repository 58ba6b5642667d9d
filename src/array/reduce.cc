#include "array/reduce.h"

#include "array/parallel/reduce.h"

namespace graph::detail {

Array ReduceRows(StreamContext& ctx, const Array& table,
                 std::optional<Encoding> encoding, const Segments& segments,
                 Reduction reduction, const RowCache& cache) {
  const int64_t width =
      table.shape().row_bytes() / (encoding ? BytesOf(*encoding) : 4);
  Array out = NewArray(ctx, "reduced rows",
                       {DType::kFloat32, segments.indptr.rows() - 1, width});
  if (out.shape().bytes() == 0) return out;
  const ReduceJob job{table, encoding, segments, reduction, out};
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda()) {
    ReduceOnCuda(ctx, job, cache);
    return out;
  }
#endif
  if (ctx.device().is_cpu()) {
    ReduceOnCpu(ctx, job);
  } else {
    ReduceByWarps<HostExecutor>(ctx, job, cache);
  }
  return out;
}

}  // namespace graph::detail
