#pragma once

#include <vector>

#include "sampling/rules/negative.h"
#include "sampling/seeds/kept.h"
#include "sampling/seeds/sorted_pairs.h"
#include "sampling/seeds/source.h"

namespace graph::detail {

/// Draws the random negatives of one group of links, outside a stream.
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

  /// The weights, as NegativeEnd takes them.
  const Array& src_sums() const { return src_sums_; }
  const Array& dst_sums() const { return dst_sums_; }

 private:
  Csr LinkRows() const;
  /// Calls `visit` with each list of sources of true edges into `dst`.
  template <typename Visit>
  void ForEachTrueRow(const Plan& plan, int64_t dst, Visit visit) const;
  bool IsTrue(const Plan& plan, int64_t src, int64_t dst) const;

  int edge_type_, src_type_, dst_type_;
  int64_t num_sources_, num_destinations_;
  Array src_sums_, dst_sums_;
  bool strict_;
  Array src_, dst_;  // Of the links.
  // If it is strict, the links by destination. Rows take room and time for each
  // node, so few links are sorted instead, and only a GPU gets their rows.
  std::optional<SortedPairs> few_links_;
  Kept<Csr> few_link_rows_;
  Csr links_, edges_;  // The edges are absent on a shard.
};

}  // namespace graph::detail
