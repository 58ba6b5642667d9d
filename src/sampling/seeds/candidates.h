// The nodes that an end of a negative may be at one time. They are a prefix of
// the nodes in order of arrival, so a draw costs the same however few they are.
#pragma once

#include "sampling/rules/negative.h"
#include "sampling/seeds/link_indexes.h"

namespace graph::detail {

struct Candidates {
  /// Draws and weighs *ranks*: places among the candidates.
  NegativeEnd ranks;
  /// Null where a rank is the node's id.
  const Arrivals* arrivals = nullptr;

  int64_t Node(int64_t rank) const {
    return arrivals ? arrivals->nodes[rank] : rank;
  }
  /// At least ranks.size for a node that is no candidate.
  int64_t Rank(int64_t node) const {
    return arrivals ? arrivals->ranks[node] : node;
  }
  uint64_t total_weight() const {
    return ranks.size == 0 || ranks.sums.empty() ? ranks.size
                                                 : ranks.sums[ranks.size - 1];
  }
};

/// The candidates of all times, under one plan.
struct Population {
  int64_t num_nodes;
  std::shared_ptr<const Arrivals> arrivals;
  Array sums;  ///< Of the weights, by rank; or absent.

  /// The result is valid while this population is.
  Candidates At(int64_t time) const;
};

/// One end of a group's negatives. Thread-safe.
class CandidateEnd {
 public:
  /// `sums` are by node, as NegativeEnd takes them.
  CandidateEnd(int edge_type, LinkSide side, Array sums)
      : edge_type_(edge_type), side_(side), sums_(std::move(sums)) {}

  /// See LinkIndexes::ArrivalsOf.
  Population Open(const Plan& plan, bool appeared) const;

 private:
  int edge_type_;
  LinkSide side_;
  Array sums_;
  std::array<Kept<Array>, 2> sums_by_rank_;  // Without `appeared`, and with.
};

}  // namespace graph::detail
