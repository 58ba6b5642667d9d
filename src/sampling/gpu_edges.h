#pragma once

#include <vector>

#include "graph/graph.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// Graph::FromEdges for ids that lie on the context's GPU, which checks and
/// sorts them if it has the room. The graph is in host memory. Waits.
Graph GraphFromGpuEdges(StreamContext& ctx,
                        const std::vector<int64_t>& num_nodes,
                        std::vector<EdgeList> edges);

}  // namespace graph::detail
