#include "sampling/mirrors.h"

#include <algorithm>
#include <utility>

#include "array/kernels.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

// Calls `visit(id, row, column)` for each entry.
template <typename Visit>
void ForEachEntry(const Csr& csr, Visit visit) {
  const auto indptr = View(csr.indptr);
  const Ids columns(csr.indices), ids(csr.edge_ids);
  for (int64_t row = 0; row < csr.num_rows; ++row) {
    for (int64_t at = indptr[row]; at < indptr[row + 1]; ++at) {
      PollAt(at);
      visit(ids.OrPosition(at), row, columns[at]);
    }
  }
}

bool AreAligned(const Csr& own, const Csr& others) {
  std::vector<std::pair<int64_t, int64_t>> ends(own.indices.rows());
  ForEachEntry(own, [&](int64_t id, int64_t dst, int64_t src) {
    ends[id] = {src, dst};
  });
  bool aligned = true;
  ForEachEntry(others, [&](int64_t id, int64_t dst, int64_t src) {
    aligned &= ends[id] == std::pair(dst, src);
  });
  return aligned;
}

}  // namespace

// A transpose is stable, so it leaves each row sorted by column. Both types
// then list their edges in one order: by the source, then the destination, that
// they have in `type`.
Array MirrorIds(const Graph& graph, int type, int reverse) {
  if (AreAligned(graph.in_edges(type), graph.in_edges(reverse))) return {};
  StreamContext ctx;
  const Csr own = Transpose(ctx, graph.in_edges(type));
  const Csr others = Transpose(ctx, Transpose(ctx, graph.in_edges(reverse)));
  const int64_t count = own.indices.rows();
  Array result =
      NewArray(ctx, "mirror ids", {IdTypeFor(count), count}, Use::kLasting);
  const Ids own_ends(own.indices), other_ends(others.indices);
  const Ids own_ids(own.edge_ids), other_ids(others.edge_ids), mirrors(result);
  bool paired = std::ranges::equal(View(own.indptr), View(others.indptr));
  for (int64_t at = 0; at < count; ++at) {
    PollAt(at);
    paired &= own_ends[at] == other_ends[at];
    mirrors.Set(other_ids.OrPosition(at), own_ids.OrPosition(at));
  }
  GRAPH_CHECK_ARG(paired, "edge type ", reverse,
                  " cannot be the reverse of type ", type,
                  "; it needs the same edges, each turned round");
  return result;
}

}  // namespace graph::detail
