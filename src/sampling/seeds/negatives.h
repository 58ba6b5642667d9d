#pragma once

#include <vector>

#include "sampling/rules/negative.h"
#include "sampling/seeds/source.h"

namespace graph::detail {

/// Draws the negatives of one group of links.
class NegativeSampler {
 public:
  /// `group` has been checked.
  NegativeSampler(const Graph& graph, const LinkGroup& group, bool strict);

  /// A negative whose source is `src`, or is drawn too if that is -1. Where
  /// nodes have times, it draws none later than ordered time `latest`.
  /// @throws std::invalid_argument if there is no such pair.
  NodePair Draw(const Plan& plan, Key key, int64_t src, int64_t latest) const;
  /// What Draw reads, for a whole graph.
  NegativeInputs::Group Inputs(const Plan& plan) const;

 private:
  /// Calls `visit` with each list of sources of true edges into `dst`.
  template <typename Visit>
  void ForEachTrueRow(const Plan& plan, int64_t dst, Visit visit) const;
  bool IsTrue(const Plan& plan, int64_t src, int64_t dst) const;
  /// The distinct sources of the true edges into `dst`, in order.
  std::vector<int64_t> TrueSources(const Plan& plan, int64_t dst) const;
  NodePair DrawExactly(const Plan& plan, Key key, const NegativeEnd& sources,
                       const NegativeEnd& destinations) const;

  int edge_type_, src_type_, dst_type_;
  int64_t num_sources_, num_destinations_;
  Array src_sums_, dst_sums_;
  std::vector<Csr> true_edges_;  // The group's, and a whole graph's; or none.
};

}  // namespace graph::detail
