#pragma once

#include <functional>
#include <map>

#include "loader/placed_inputs.h"

namespace graph::detail {

/// Builds a loader's caches of hot rows. A cache is never updated: a changed
/// table gets a new one, with its new PlacedInputs.
class CacheBuilder {
 public:
  /// Samples trial batch `index` on the host; nothing past the last.
  using Trial = std::function<std::optional<Subgraph>(int64_t index)>;

  /// Shares `bytes` among the pinned node tables, in proportion to their sizes.
  /// A cache's map of 4 bytes a node counts against its share. Waits.
  void Build(StreamContext& ctx, PlacedInputs& inputs, int64_t bytes,
             const Trial& trial);

  /// The hits so far, and the bytes that they have saved. Waits. Thread-safe.
  std::pair<int64_t, int64_t> ReadHits(StreamContext& ctx) const;

 private:
  const Array& Ranking(const Plan& plan, int node_type, const Trial& trial);
  Array HitCounters(StreamContext& ctx, int64_t row_bytes);

  std::map<int, Array> rankings_;  // By node type: the nodes, hottest first.
  std::map<int64_t, Array> hits_;  // By the width of a row.
};

}  // namespace graph::detail
