#pragma once

#include "graph/graph.h"

namespace graph::detail {

/// For each edge of type `reverse`, by its id: the id of the edge of `type`
/// that runs the other way. Absent if that is always the same id. Repeated
/// edges are paired in the order of their ids. Requires opposite ends and as
/// many edges.
/// @throws std::invalid_argument if some edge has no such partner.
Array MirrorIds(const Graph& graph, int type, int reverse);

}  // namespace graph::detail
