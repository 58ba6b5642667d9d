#include <algorithm>

#include "array/kernels.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

int64_t ReadId(StreamContext& ctx, const Array& ids, int64_t position) {
  return Ids(Download(ctx, ids.Slice(position, position + 1)))[0];
}

[[noreturn]] void FailOutside(std::string_view name, int64_t position,
                              int64_t id, int64_t limit,
                              std::string_view things) {
  Fail<std::out_of_range>(name, "[", position, "] is ", id, ", but there are ",
                          limit, " ", things, "; use ids from 0 to ",
                          limit - 1);
}

}  // namespace

void CheckIdVector(const StreamContext& ctx, std::string_view name,
                   const Array& ids) {
  GRAPH_CHECK_ARG(ids, name, " is absent; give a vector of ids");
  GRAPH_CHECK_ARG(ids.dtype() == DType::kInt32 || ids.dtype() == DType::kInt64,
                  name, " has dtype ", Name(ids.dtype()),
                  "; use int32 or int64");
  GRAPH_CHECK_ARG(ids.shape().cols == Shape::kVector && ids.is_contiguous(),
                  name, " must be a contiguous vector");
  GRAPH_CHECK_ARG(ids.device() == ctx.device(), name, " is on ",
                  ids.device().name(), "; move it to ", ctx.device().name());
}

void CheckIds(StreamContext& ctx, std::string_view name, const Array& ids,
              int64_t limit, std::string_view things) {
  CheckIdVector(ctx, name, ids);
  const int64_t bad = ArrayKernelsOf(ctx).FirstOutside(ctx, ids, limit);
  if (bad >= 0) FailOutside(name, bad, ReadId(ctx, ids, bad), limit, things);
}

void CheckCsr(StreamContext& ctx, const Csr& csr) {
  CheckIdVector(ctx, "indptr", csr.indptr);
  CheckIdVector(ctx, "indices", csr.indices);
  GRAPH_CHECK_ARG(csr.indptr.dtype() == DType::kInt64,
                  "indptr has dtype int32; use int64");
  GRAPH_CHECK_ARG(csr.num_rows >= 0 && csr.indptr.rows() - 1 == csr.num_rows,
                  "indptr has ", csr.indptr.rows(),
                  " entries; it needs one "
                  "more than the ",
                  csr.num_rows, " nodes");
  const int64_t first = ReadId(ctx, csr.indptr, 0);
  GRAPH_CHECK_ARG(first == 0, "indptr[0] is ", first, "; it must be 0");
  const int64_t fall = ArrayKernelsOf(ctx).FirstDescent(ctx, csr.indptr);
  GRAPH_CHECK_ARG(fall < 0, "indptr[", fall, "] is ",
                  ReadId(ctx, csr.indptr, fall), " after ",
                  ReadId(ctx, csr.indptr, fall - 1),
                  "; indptr must never decrease");
  const int64_t last = ReadId(ctx, csr.indptr, csr.num_rows);
  GRAPH_CHECK_ARG(last == csr.indices.rows(), "indptr ends at ", last,
                  "; it must end at the length of indices, ",
                  csr.indices.rows());
  CheckIds(ctx, "indices", csr.indices, csr.num_cols, "nodes");
  if (!csr.edge_ids) return;
  CheckIdVector(ctx, "edge_ids", csr.edge_ids);
  GRAPH_CHECK_ARG(csr.edge_ids.rows() == last, "edge_ids has ",
                  csr.edge_ids.rows(), " entries and indices ", last,
                  "; give one id for each");
}

Array CopyChecked(std::string_view name, const Array& ids, int64_t limit,
                  std::string_view things, DType dtype) {
  StreamContext ctx;
  CheckIdVector(ctx, name, ids);
  Array copy = NewArray(ctx, "ids", {dtype, ids.rows()}, Use::kLasting);
  DispatchIds(ids, [&](auto from) {
    DispatchIds(copy, [&]<typename Id>(Span<Id> to) {
      ForEachPolled(0, from.size(), [&](int64_t i) {
        const int64_t id = from[i];
        if (id < 0 || id >= limit) FailOutside(name, i, id, limit, things);
        to[i] = static_cast<Id>(id);
      });
    });
  });
  return copy;
}

}  // namespace graph::detail
