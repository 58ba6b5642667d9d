#pragma once

#include <vector>

#include "sampling/rules/visits.h"

namespace graph::detail {

struct ImportancePlan {
  struct Path {
    std::vector<int> edge_types;  ///< Empty if the node type has no metapath.
    VisitRule rule;
  };

  std::vector<int64_t> fanouts;
  std::vector<Path> paths;  ///< For each node type.
};

}  // namespace graph::detail
