#pragma once

#include "sampling/driver.h"

namespace graph::detail {

/// Driver::Expand, tuned for one CPU thread.
Subgraph ExpandOnCpu(StreamContext& ctx, const Plan& plan,
                     const Request& request);

/// Allocates `edges` with room for `more` after `hops`, copies those in, and
/// returns that room.
EdgeColumns JoinHops(StreamContext& ctx, const Plan& plan,
                     const std::vector<EdgeScratch>& hops, int64_t more,
                     Subgraph::Edges& edges);

}  // namespace graph::detail
