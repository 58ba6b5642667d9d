// A driver's input.
#pragma once

#include <optional>
#include <vector>

#include "sampling/plan.h"
#include "sampling/rules/excluded.h"

namespace graph::detail {

/// The most nodes, and edges, of one type in a batch.
inline constexpr int64_t kMostPerBatch = INT32_MAX;

/// Refuses a batch that would hold `count` nodes or edges of one type.
void CheckBatchSize(int64_t count);

/// A node's identity within a batch: its global id, and in disjoint batches its
/// root in the bits above. A division would be slow, most of all on a GPU.
class NodeCodec {
 public:
  NodeCodec() = default;
  NodeCodec(const Plan& plan, int type) {
    const int64_t nodes = plan.graph.num_nodes(type);
    if (!plan.options.disjoint || nodes == 0) return;
    bits_ = BitWidth(nodes - 1);
    stride_ = int64_t{1} << bits_;
  }

  GRAPH_HOST_DEVICE bool disjoint() const { return stride_ > 0; }
  GRAPH_HOST_DEVICE int64_t Code(int64_t root, int64_t node) const {
    return root * stride_ + node;
  }
  GRAPH_HOST_DEVICE int64_t Root(int64_t code) const { return code >> bits_; }
  GRAPH_HOST_DEVICE int64_t Node(int64_t code) const {
    return code & (stride_ - 1);
  }

 private:
  int64_t stride_ = 0;
  int bits_ = 63;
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

/// Nothing if the plan has no row that could list `edge`.
/// @throws std::out_of_range for its type.
std::optional<RowEdge> InRows(const Plan& plan, const ExcludedEdge& edge);

/// The times that the tree of a seed at ordered time `time` may use.
TimeRange RangeAt(const Plan& plan, int64_t time);

}  // namespace graph::detail
