#pragma once

#include <memory>
#include <vector>

#include "sampling/cpu/node_set.h"
#include "sampling/sampled.h"

namespace graph::detail {

/// The nodes that a batch has reached on the CPU, and those to expand next.
class VisitedNodes {
 public:
  /// Starts from the seeds. `sets` are kept from batch to batch.
  VisitedNodes(StreamContext& ctx, const Plan& plan, const Request& request,
               std::vector<std::unique_ptr<NodeSet>>& sets);

  NodeSet& set(int type) const { return *sets_[type]; }
  /// The codes to expand, valid until the set grows, and the first's local id.
  Span<const int64_t> frontier(int type) const;
  int64_t first_of_frontier(int type) const { return frontiers_[type].begin; }

  /// Says that only so many more codes of each type will be relabelled, so that
  /// a long list of nodes can grow inside the result and need not be copied.
  void ExpectOnly(const std::vector<int64_t>& more);
  /// Ends a hop.
  void Advance();
  std::vector<Subgraph::Nodes> Finish() &&;

 private:
  struct Frontier {
    int64_t begin = 0, end = 0;
  };

  StreamContext& ctx_;
  const Plan& plan_;
  std::vector<std::unique_ptr<NodeSet>>& sets_;
  std::vector<Frontier> frontiers_;
  std::vector<Subgraph::Nodes> nodes_;
};

}  // namespace graph::detail
