#pragma once

#include "sampling/hop_loop.h"

namespace graph::detail {

/// A kind of sampler, and all that a loader knows of it.
class Method {
 public:
  virtual ~Method() = default;

  virtual Sampled Sample(const BatchJob& job) const = 0;
  /// Whether a batch is the picks of the plan's hops, and nothing else. Only
  /// then can it take another Output than the default, or be built on shards.
  virtual bool HasLayers(const Plan& plan) const = 0;
  /// Whether it reads that type's edge ids, other than to hand them out.
  virtual bool ReadsEdgeIds(const Plan& plan, int edge_type) const = 0;
  /// Whether a batch's ids of nodes and edges may be -1.
  virtual bool HasGaps() const { return false; }
  /// Whether a batch's edges are not the graph's, and so have no ids.
  virtual bool MakesOwnEdges() const { return false; }
};

}  // namespace graph::detail
