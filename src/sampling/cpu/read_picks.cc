#include "sampling/cpu/read_picks.h"

#include "array/cpu/paged.h"
#include "runtime/prefetch.h"
#include "runtime/processor.h"

namespace graph::detail {
namespace {

// Sets `out`, which may be `positions`, to ids[positions].
void ReadIds(const Array& ids, Span<const int64_t> positions,
             Span<int64_t> out) {
  DispatchIds(ids, [=](auto from) {
    const auto address = [=](int64_t i) { return &from[positions[i]]; };
    const auto read = [=](int64_t i) { out[i] = from[positions[i]]; };
    SkipsCaches(ids.shape().bytes())
        ? ForEachPrefetched<Reach::kOnce>(positions.size(), address, read)
        : ForEachPrefetched<Reach::kFar>(positions.size(), address, read);
  });
}

}  // namespace

void FindPositions(const Rows& rows, Span<const Row> opened,
                   int64_t first_local, const EdgeColumns picks) {
  const auto by_time = rows.by_time;
  ForEachPrefetched<Reach::kFar>(
      picks.ids.size(), [=](int64_t i) { return &by_time[picks.ids[i]]; },
      [=](int64_t i) {
        picks.ids[i] = opened[picks.rows[i] - first_local].first +
                       static_cast<uint32_t>(by_time[picks.ids[i]]);
      });
}

void ReadNeighbors(const Csr& csr, const EdgeColumns picks) {
  ReadAhead(csr.indices, picks.ids);
  ReadAhead(csr.edge_ids, picks.ids);
  ReadIds(csr.indices, picks.ids, picks.neighbors);
  if (csr.edge_ids) ReadIds(csr.edge_ids, picks.ids, picks.ids);
}

void AddTrees(const HopView& hop, Span<const int64_t> frontier,
              int64_t first_local, const EdgeColumns picks) {
  if (!hop.disjoint()) return;
  const HopView view = hop;  // No store can change a copy.
  for (int64_t i = 0; i < picks.rows.size(); ++i) {
    picks.neighbors[i] += view.TreeOf(frontier[picks.rows[i] - first_local]);
  }
}

}  // namespace graph::detail
