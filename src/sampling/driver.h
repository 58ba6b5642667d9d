// What the drivers share: their input, their interface, and the way that a
// rule and its keys are chosen for each hop.
#pragma once

#include <vector>

#include "sampling/plan.h"
#include "sampling/rules/labor.h"
#include "sampling/rules/uniform.h"
#include "sampling/rules/weighted.h"

namespace graph::detail {

/// The most nodes, and edges, of one type in a batch.
inline constexpr int64_t kMostPerBatch = INT32_MAX;

/// A node's identity within a batch: its global id, and in disjoint batches its
/// root too, packed as root * num_nodes + id.
class NodeCodec {
 public:
  NodeCodec(const Plan& plan, int type)
      : stride_(plan.options.disjoint ? plan.graph.num_nodes(type) : 0) {}

  GRAPH_HOST_DEVICE bool disjoint() const { return stride_ > 0; }
  GRAPH_HOST_DEVICE int64_t Code(int64_t root, int64_t node) const {
    return root * stride_ + node;
  }
  GRAPH_HOST_DEVICE int64_t Root(int64_t code) const {
    return disjoint() ? code / stride_ : 0;
  }
  GRAPH_HOST_DEVICE int64_t Node(int64_t code) const {
    return disjoint() ? code % stride_ : code;
  }

 private:
  int64_t stride_;
};

/// A batch's seeds, checked and in the form that drivers read.
struct Request {
  BatchKey key;
  std::vector<Array> codes = {};     ///< For each node type.
  Array root_times = {};             ///< A TimeRange for each seed.
  std::vector<Array> excluded = {};  ///< For each edge type: as in Rows.
  int64_t num_roots = 0;
};

/// @throws std::out_of_range, std::invalid_argument
Request MakeRequest(const Plan& host_plan, const Seeds& seeds, BatchKey key);

/// The times that the tree of a seed at ordered time `time` may use.
TimeRange RangeAt(const Plan& plan, int64_t time);

/// One hop over one edge type, as a kernel sees it.
class HopView {
 public:
  /// A hop of -1 takes every eligible edge.
  HopView(const Plan& plan, const Request& request, int hop, int type);

  GRAPH_HOST_DEVICE const Rows& rows() const { return rows_; }
  GRAPH_HOST_DEVICE int64_t fanout() const { return quota_.fanout; }
  /// Whether codes are node ids, and picks are distinct and uniform over whole
  /// rows. KeyOf is then key().With(node).
  bool plain() const {
    return rows_.plain() && !quota_.replace && !shared_key_ && !weighted_ &&
           !row_codec_.disjoint();
  }
  Key key() const { return key_; }
  GRAPH_HOST_DEVICE int64_t NodeOf(int64_t code) const {
    return row_codec_.Node(code);
  }
  /// In place, as copying a row just written field by field stalls a CPU.
  GRAPH_HOST_DEVICE void Open(int64_t code, Row& row) const {
    row = rows_.Whole(row_codec_.Node(code));
    rows_.Narrow(row, row_codec_.Root(code), quota_);
  }
  GRAPH_HOST_DEVICE Row Open(int64_t code) const {
    Row row;
    Open(code, row);
    return row;
  }
  GRAPH_HOST_DEVICE Key KeyOf(int64_t code) const {
    const Key key = shared_key_ ? key_ : key_.With(row_codec_.Node(code));
    return row_codec_.disjoint() ? key.With(row_codec_.Root(code)) : key;
  }
  /// What to add to a neighbour's global id for its code.
  GRAPH_HOST_DEVICE int64_t TreeOf(int64_t code) const {
    return neighbor_codec_.Code(row_codec_.Root(code), 0);
  }

  /// Calls `function` with the pick rule.
  template <typename Function>
  void WithRule(Function function) const {
    if (shared_key_) return function(LaborRule{quota_.replace, weighted_});
    if (weighted_) return function(WeightedRule{quota_.replace});
    function(UniformRule{quota_.replace});
  }

 private:
  Rows rows_;
  Quota quota_;
  NodeCodec row_codec_, neighbor_codec_;
  Key key_;
  bool shared_key_, weighted_;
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

/// Allocates `count` edges in `edges`, and returns them as columns.
EdgeColumns NewEdges(StreamContext& ctx, const Plan& plan, int64_t count,
                     Subgraph::Edges& edges);
void NewNodes(StreamContext& ctx, const Plan& plan, int64_t count,
              Subgraph::Nodes& nodes);

/// Refuses a batch that would hold `count` nodes or edges of one type.
void CheckBatchSize(int64_t count);

/// The samplers of one kind of device. `plan` and `request` are on it.
class Driver {
 public:
  /// Everything but the reverse edges and the walks.
  virtual Subgraph Expand(StreamContext& ctx, const Plan& plan,
                          const Request& request) const = 0;
  virtual void AddReverses(StreamContext& ctx, const Plan& plan,
                           Subgraph& subgraph) const = 0;
  virtual Array Walk(StreamContext& ctx, const Plan& plan,
                     const Request& request) const = 0;

 protected:
  ~Driver() = default;
};

const Driver& CudaDriver();
const Driver& DriverOf(const StreamContext& ctx);

/// Samples on the context's device, where `placed` has the arrays of `host`.
Subgraph Sample(StreamContext& ctx, const Plan& host, const Plan& placed,
                const Seeds& seeds, BatchKey key);

/// Checked mode's test of a driver's result. @throws MemoryFault
void CheckSubgraph(StreamContext& ctx, const Plan& host,
                   const Subgraph& subgraph);

}  // namespace graph::detail
