#pragma once

#include <utility>
#include <vector>

#include "sampling/seeds/source.h"

namespace graph::detail {

/// The nodes of one type, each with an integer weight.
class NodeWeights {
 public:
  /// Absent `weights` are all equal.
  NodeWeights(const char* name, const Array& weights, int64_t count);

  int64_t size() const { return count_; }
  uint64_t operator[](int64_t node) const;
  /// A node in proportion to its weight. Requires size() > 0.
  int64_t Draw(Key key) const;

 private:
  int64_t count_;
  std::vector<uint64_t> sums_;  // Empty if all are equal.
};

/// Draws the negatives of one group of links.
class NegativeSampler {
 public:
  using Pair = std::pair<int64_t, int64_t>;  ///< Source, destination.

  /// `group` has been checked.
  NegativeSampler(const Graph& graph, const LinkGroup& group, bool strict);

  /// A negative whose source is `src`, or is drawn too if that is -1. Where
  /// nodes have times, it draws none later than ordered time `latest`.
  /// @throws std::invalid_argument if there is no such pair.
  Pair Draw(const Plan& plan, Key key, int64_t src, int64_t latest) const;

 private:
  class End;

  /// Calls `visit` with each list of sources of true edges into `dst`.
  template <typename Visit>
  void ForEachTrueRow(const Plan& plan, int64_t dst, Visit visit) const;
  bool IsTrue(const Plan& plan, int64_t src, int64_t dst) const;
  /// The distinct sources of the true edges into `dst`, in order.
  std::vector<int64_t> TrueSources(const Plan& plan, int64_t dst) const;
  Pair DrawExactly(const Plan& plan, Key key, const End& sources,
                   const End& destinations) const;

  int edge_type_, src_type_, dst_type_;
  NodeWeights src_weights_, dst_weights_;
  std::vector<Csr> true_edges_;  // The group's, and a whole graph's; or none.
};

}  // namespace graph::detail
