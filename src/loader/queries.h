#pragma once

#include "graph/sampler.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// Answers questions about the in-edges, or the out-edges, of one edge type on
/// one device. A call costs as much as its ids and its answer, which is kInt64
/// unless it says otherwise. It checks the ids, and so waits.
class EdgeQueries {
 public:
  /// For a GPU it copies the rows, or shares a loader's copy. Waits.
  EdgeQueries(StreamContext& ctx, const Graph& graph, int edge_type,
              Direction direction);

  Array Degrees(StreamContext& ctx, const Array& ids) const;
  /// A row for each of `ids`. Its indices have the graph's width.
  Csr Neighbors(StreamContext& ctx, const Array& ids) const;
  /// kUInt8. Requires Direction::kOut, whose rows are sorted.
  Array HasEdges(StreamContext& ctx, const Array& src, const Array& dst) const;

 private:
  Csr rows_;
};

}  // namespace graph::detail
