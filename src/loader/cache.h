#pragma once

#include <functional>
#include <map>

#include "loader/placed_inputs.h"

namespace graph::detail {

/// Builds a loader's caches of hot rows. A cache takes the rows that were
/// written to its table, and is made again if those are not known.
class CacheBuilder {
 public:
  /// Samples trial batch `index` on the host; nothing past the last.
  using Trial = std::function<std::optional<Subgraph>(int64_t index)>;

  /// Lets go of the caches that Build could not use again for `inputs`.
  void DropStale(const PlacedInputs& inputs);

  /// Shares `bytes` among the pinned node tables, in proportion to their sizes.
  /// A cache's map of 4 bytes a node counts against its share. Waits.
  void Build(StreamContext& ctx, PlacedInputs& inputs, int64_t bytes,
             const Trial& trial);

  /// The hits so far, and the bytes that they have saved. Waits. Thread-safe.
  std::pair<int64_t, int64_t> ReadHits(StreamContext& ctx) const;

 private:
  struct Entry {
    Array table;  // On the host.
    uint64_t version = 0;
    Array slots;  // The host's copy of the cache's.
    RowCache cache;

    bool Serves(const Feature& feature) const;
    void CatchUp(StreamContext& ctx, const Feature& feature);
  };

  Entry Fill(StreamContext& ctx, const PlacedFeature& feature,
             const Array& hot);
  const Array& Ranking(const Plan& plan, int node_type, const Trial& trial);
  Array HitCounters(StreamContext& ctx, int64_t row_bytes);

  std::vector<Entry> entries_;
  std::map<int, Array> rankings_;  // By node type: the nodes, hottest first.
  std::map<int64_t, Array> hits_;  // By the width of a row.
};

}  // namespace graph::detail
