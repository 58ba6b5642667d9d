// Features across ranks: each row of a batch is our own, in our cache, or sent
// by its owner.
#pragma once

#include <optional>
#include <vector>

#include "graph/rows.h"
#include "loader/shard/parcels.h"
#include "sampling/shard/hops.h"

namespace graph::detail {

/// The tables of one node type, or of one edge type.
struct ShardTables {
  int type = 0;
  bool on_edges = false;
  std::vector<Array> own = {};
  /// Nodes are stored hottest first, so a cache needs no index: for each table
  /// it has the first `hot_rows` of every other rank, in order of rank.
  int64_t hot_rows = 0;
  std::vector<Array> cached = {};
  /// For each table, as Feature::widen. Rows travel as they are stored.
  std::vector<std::optional<Encoding>> widen = {};
};

/// @throws std::invalid_argument if the tables do not fit the shard.
void CheckTables(const Shard& shard, const ShardTables& tables);

/// One batch's rows of the tables of one type.
class RowFetch {
 public:
  /// `places` are packed, one for each row of the batch.
  RowFetch(StreamContext& ctx, const Shard& shard, const ShardTables& tables,
           Span<const int64_t> places);

  /// How many rows are not our own, and how many of those the cache has.
  int64_t num_remote() const;
  int64_t num_cached() const { return rows_.back().rows(); }

  void Ask(std::vector<Message>& questions) const;
  /// The owner's side.
  static void Answer(StreamContext& ctx, const ShardTables& tables,
                     MessageReader& question, Parcel& answer);
  /// Returns the batch's rows of each table.
  std::vector<Array> Hear(StreamContext& ctx,
                          std::vector<MessageReader>& answers) const;

 private:
  Array Merge(StreamContext& ctx, size_t table,
              std::vector<MessageReader>& answers) const;

  const ShardTables& tables_;
  int rank_;
  // A source is a rank, or after the last of them, the cache.
  Scratch<int> sources_;     // For each row of the batch.
  std::vector<Array> rows_;  // For each source.
};

}  // namespace graph::detail
