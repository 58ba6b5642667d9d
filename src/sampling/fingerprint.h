#pragma once

#include "graph/graph.h"

namespace graph::detail {

/// A hash of every edge's type, ends and id, however they are stored. Saved
/// loader states and shards record it, so it is fixed for good.
uint64_t Fingerprint(const Graph& graph);

}  // namespace graph::detail
