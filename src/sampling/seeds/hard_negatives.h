// Hard negatives (Ying et al. 2018): nodes that a source's walks visit often,
// but not most often.
#pragma once

#include <functional>

#include "graph/seeds.h"
#include "sampling/plan.h"
#include "sampling/rules/visits.h"

namespace graph::detail {

/// Thread-safe.
class HardNegatives {
 public:
  /// Whether a node could be a negative of the link at that place.
  using Allows = std::function<bool(int64_t link, int64_t node)>;
  using Take = std::function<void(int64_t link, Span<const int64_t> nodes)>;

  /// For links of `edge_type`. @throws std::invalid_argument
  HardNegatives(const Graph& graph, int edge_type,
                const HardNegativeOptions& options);

  /// Calls `take` for each of `sources`, with the nodes in the range of ranks.
  /// Only those that `allows` passes have a rank.
  void Rank(Key key, Span<const int64_t> sources, const Allows& allows,
            const Take& take) const;

 private:
  int64_t first_rank_, end_rank_;
  VisitRule rule_;
  std::vector<Adjacency> path_;
};

}  // namespace graph::detail
