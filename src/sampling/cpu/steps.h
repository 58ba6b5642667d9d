// The two steps of a hop as calls of their own, for samplers that run their own
// loop over hops. Arrays are on the CPU, and are checked as they are copied.
#pragma once

#include "sampling/plan.h"

namespace graph::detail {

class StreamContext;

struct PickStep {
  Array nodes = {};
  int edge_type = 0;
  int64_t fanout = 0;
  uint64_t key = 0;
};

/// Vectors of kInt64 with an entry for each pick, in the order of the nodes.
struct PickedEdges {
  Array neighbors;  ///< Global ids.
  Array rows;       ///< Positions in PickStep::nodes.
  Array edge_ids;
};

/// The picks of the first hop of the first batch, had `step.key` been the
/// random seed. `plan` is of neighbours, not disjoint; its fan-outs are unused.
PickedEdges PickOnce(StreamContext& ctx, Plan plan, const PickStep& step);

struct Relabelled {
  Array nodes;  ///< All that were known, then new ids by first appearance.
  Array local_ids;
};

/// An id that is known twice gets the first of its places.
Relabelled RelabelOnce(StreamContext& ctx, const Array& known,
                       const Array& ids);

}  // namespace graph::detail
