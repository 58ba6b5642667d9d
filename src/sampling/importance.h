#pragma once

#include <vector>

#include "sampling/rules/visits.h"

namespace graph::detail {

/// A rule whose first step makes a visit. @throws std::invalid_argument
VisitRule CheckedVisitRule(int64_t walks, int64_t length, double restart);

struct ImportancePlan {
  struct Path {
    std::vector<int> edge_types;  ///< Empty if the node type has no metapath.
    VisitRule rule;
  };

  std::vector<int64_t> fanouts;
  std::vector<Path> paths;  ///< For each node type.
};

}  // namespace graph::detail
