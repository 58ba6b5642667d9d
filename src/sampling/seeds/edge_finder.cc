#include "sampling/seeds/edge_finder.h"

#include "array/kernels.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

Array PositionsById(const Array& edge_ids) {
  StreamContext ctx;
  const int64_t count = edge_ids.rows();
  Array positions =
      NewArray(ctx, "edge positions", {IdTypeFor(count), count}, Use::kLasting);
  const Ids ids(edge_ids), out(positions);
  ForEachPolled(0, count, [&](int64_t at) { out.Set(ids[at], at); });
  return positions;
}

}  // namespace

Array EdgeFinder::Ends(const Array& ids, const std::vector<Array>& near) const {
  // Reading a longer row for every call would cost more than the index does.
  constexpr int64_t kLongestRow = int64_t{1} << 16;
  const Csr& csr = graph_.in_edges(edge_type_);
  const Array copy = CopyChecked("exclude", ids, csr.indices.rows(), "edges");
  StreamContext ctx;
  for (const Array& nodes : near) CheckIdVector(ctx, "near", nodes);
  const auto indptr = View(csr.indptr);
  const Ids sources(csr.indices), stored(csr.edge_ids);
  std::shared_ptr<const Array> index = positions_.Peek();
  const auto position_of = [&](int64_t i) {
    const int64_t id = View(copy)[i];
    if (stored.empty()) return id;
    for (size_t k = 0; !index && k < near.size(); ++k) {
      const int64_t node = i < near[k].rows() ? Ids(near[k])[i] : -1;
      if (node < 0 || node >= csr.num_rows) continue;
      if (indptr[node + 1] - indptr[node] > kLongestRow) continue;
      const int64_t at = FindPolled(indptr[node], indptr[node + 1],
                                    [&](int64_t j) { return stored[j] == id; });
      if (at >= 0) return at;
    }
    if (!index) {
      index = positions_.Get([&] { return PositionsById(csr.edge_ids); });
    }
    return Ids(*index)[id];
  };
  Array ends = NewArray(ctx, "ends", {DType::kInt64, 2, copy.rows()});
  const auto src = View(ends.Row(0)), dst = View(ends.Row(1));
  ForEachPolled(0, copy.rows(), [&](int64_t i) {
    const int64_t at = position_of(i);
    src[i] = sources[at];
    dst[i] = CountBelow(indptr, at + 1) - 1;
  });
  return ends;
}

}  // namespace graph::detail
