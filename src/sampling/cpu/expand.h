#pragma once

#include "sampling/driver.h"

namespace graph::detail {

/// Driver::Expand, tuned for one CPU thread.
Subgraph ExpandOnCpu(Lane& lane, const Plan& plan, const Request& request);

}  // namespace graph::detail
