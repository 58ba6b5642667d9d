// A driver's output, and the forms that it can take.
#pragma once

#include <functional>
#include <vector>

#include "array/reduce.h"
#include "sampling/request.h"

namespace graph::detail {

/// How a batch is written out. It never changes a pick.
struct Output {
  EdgeLayout layout = EdgeLayout::kCoo;
  /// Leaves the last hop out of the subgraph, and fills Sampled::outermost.
  bool outermost = false;
  /// Lets a GPU's driver return before it knows the counts.
  bool may_be_unsettled = false;
};

struct Sampled {
  Subgraph subgraph;
  /// For each edge type: the global ids of the sources that the outermost layer
  /// brings to each node of the subgraph.
  std::vector<Segments> outermost = {};
  std::vector<int64_t> outermost_sizes = {};  ///< Once it is settled.

  /// While `read_counts` is set, the arrays are as long as upper bounds, and
  /// these point to the true lengths in the GPU's memory, by type.
  std::vector<const int64_t*> num_nodes = {}, num_edges = {};
  std::function<void(Sampled&)> read_counts = nullptr;

  bool settled() const { return !read_counts; }
  /// Waits if need be, and cuts the subgraph's arrays to their lengths.
  void Settle();
  /// The rows that a table of that node type, or edge type, is to give.
  RowIndex NodeRows(int type) const;
  RowIndex EdgeRows(int type) const;
};

/// Edges as three columns. Which end is the source depends on the direction.
struct EdgeColumns {
  Span<int64_t> neighbors, rows, ids;

  EdgeColumns subspan(int64_t offset, int64_t count) const {
    return {neighbors.subspan(offset, count), rows.subspan(offset, count),
            ids.subspan(offset, count)};
  }
};

/// Columns on scratch memory.
class EdgeScratch {
 public:
  EdgeScratch() = default;
  EdgeScratch(StreamContext& ctx, int64_t count)
      : memory_(ctx, "picks", 3 * count) {}

  EdgeColumns columns() const {
    const auto all = memory_.span();
    const int64_t count = all.size() / 3;
    return {all.subspan(0, count), all.subspan(count, count),
            all.subspan(2 * count, count)};
  }

 private:
  Scratch<int64_t> memory_;
};

/// Allocates `count` edges in `edges`, and returns them as columns. kCsc has no
/// column of rows.
EdgeColumns NewEdges(StreamContext& ctx, const Plan& plan, int64_t count,
                     Subgraph::Edges& edges,
                     EdgeLayout layout = EdgeLayout::kCoo);
EdgeColumns ColumnsOf(const Plan& plan, const Subgraph::Edges& edges);
void NewNodes(StreamContext& ctx, const Plan& plan, int64_t count,
              Subgraph::Nodes& nodes);

}  // namespace graph::detail
