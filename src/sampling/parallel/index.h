// The indexes of times and weights on a GPU, some rows at a time. Every step
// has a call for each edge, except the total of a row's weights, whose rounding
// depends on its order.
#pragma once

#include <algorithm>

#include "array/parallel/kernels.h"
#include "runtime/one_off.h"
#include "sampling/lazy_index.h"
#include "sampling/rules/index.h"

namespace graph::detail {

/// Consecutive rows, and their edges.
struct IndexPiece {
  int64_t first_row, num_rows, first_edge, num_edges;
};

/// Sorts the edges by time, and then by row, which keeps each row's in order.
template <typename Executor>
void IndexPieceTimes(StreamContext& ctx, Rows rows, IndexPiece piece,
                     Span<uint64_t> by_time) {
  const int64_t first = piece.first_edge, count = piece.num_edges;
  const Scratch<uint64_t> key_memory(ctx, "keys", count, Use::kLasting);
  const Scratch<int64_t> order_memory(ctx, "order", count, Use::kLasting);
  const auto keys = key_memory.span();
  const auto order = order_memory.span();
  const CoarseClock exact{rows.clock.origin};
  Executor::ForEach(ctx, "list times", count, [=] GRAPH_KERNEL(int64_t i) {
    keys[i] = exact(rows.TimeAt(first + i));
    order[i] = first + i;
  });
  SortByKey(ctx, keys, order);
  Executor::ForEach(ctx, "list rows", count, [=] GRAPH_KERNEL(int64_t i) {
    keys[i] = RowOf(rows.indptr, order[i]);
  });
  SortByKey(ctx, keys, order);
  Executor::ForEach(ctx, "index times", count, [=] GRAPH_KERNEL(int64_t i) {
    const int64_t start = rows.indptr[static_cast<int64_t>(keys[i])];
    by_time[first + i] =
        TimeEntry(rows.clock, rows.TimeAt(order[i]), order[i] - start);
  });
}

template <typename Executor>
void IndexPieceWeights(StreamContext& ctx, Rows rows, WeightColumn by_id,
                       IndexPiece piece, Span<uint64_t> all_sums) {
  const int64_t first = piece.first_edge, count = piece.num_edges;
  const Scratch<uint64_t> key_memory(ctx, "keys", count, Use::kLasting);
  const Scratch<double> weight_memory(ctx, "weights", count, Use::kLasting);
  const Scratch<RowScale> scale_memory(ctx, "scales", piece.num_rows,
                                       Use::kLasting);
  const auto keys = key_memory.span();
  const auto weights = weight_memory.span();
  const auto scales = scale_memory.span();
  const auto sums = all_sums.subspan(first, count);
  Executor::ForEach(ctx, "list weights", count, [=] GRAPH_KERNEL(int64_t i) {
    const int64_t node = RowOf(rows.indptr, first + i);
    const Row row = rows.Whole(node);
    const int64_t at = rows.Position(row, first + i - row.first);
    keys[i] = node - piece.first_row;
    weights[i] = by_id[rows.edge_ids.OrPosition(at)];
  });
  Executor::ForEach(
      ctx, "scale rows", piece.num_rows, [=] GRAPH_KERNEL(int64_t i) {
        const Row row = rows.Whole(piece.first_row + i);
        scales[i] = RowScale(weights.subspan(row.first - first, row.degree));
      });
  Executor::ForEach(ctx, "round weights", count, [=] GRAPH_KERNEL(int64_t i) {
    sums[i] = scales[static_cast<int64_t>(keys[i])](weights[i]);
  });
  SumByKey(ctx, keys, sums);
}

template <typename Executor>
EdgeIndex BuildIndex(StreamContext& ctx, const IndexSource& source,
                     Span<const int64_t> indptr, int64_t most) {
  Rows rows = source.adjacency.rows();
  EdgeIndex index;
  if (source.adjacency.times) {
    index.by_time =
        NewIds(ctx, "time index", rows.indices.size(), Use::kLasting);
    rows.by_time = View<uint64_t>(index.by_time);
  }
  if (source.weights) {
    index.sums =
        NewIds(ctx, "weight index", rows.indices.size(), Use::kLasting);
  }
  for (int64_t row = 0, end = 0; row + 1 < indptr.size(); row = end) {
    end = std::clamp(RowOf(indptr, indptr[row] + most), row + 1, row + most);
    const IndexPiece piece{row, end - row, indptr[row],
                           indptr[end] - indptr[row]};
    if (piece.num_edges == 0) continue;
    if (index.by_time) {
      IndexPieceTimes<Executor>(ctx, rows, piece,
                                View<uint64_t>(index.by_time));
    }
    if (index.sums) {
      IndexPieceWeights<Executor>(ctx, rows, WeightColumn(source.weights),
                                  piece, View<uint64_t>(index.sums));
    }
  }
  return index;
}

}  // namespace graph::detail
