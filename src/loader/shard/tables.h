// Features across ranks: each row of a batch is our own, in our cache, or sent
// by its owner. Those that are sent come in pieces, each for a stretch of the
// batch, so that no buffer but the batch's own is large, and a row is written
// to that one once.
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
  /// `ids` has one for each row of the batch: a node's, or an edge's packed
  /// Place.
  RowFetch(StreamContext& ctx, const Shard& shard, const ShardTables& tables,
           Span<const int64_t> ids);

  /// How many rows are not our own, and how many of those the cache has.
  int64_t num_remote() const { return sources_.size() - counts_[rank_]; }
  int64_t num_cached() const { return counts_.back(); }
  /// What the other ranks will send.
  int64_t bytes_wanted() const;

  void Ask(StreamContext& ctx, int64_t num_pieces,
           std::vector<Message>& questions);
  /// Writes the stretch of each table that the piece is for.
  void Hear(StreamContext& ctx, int64_t piece,
            std::vector<MessageReader>& answers);
  /// The batch's rows of each table, once every piece is heard.
  std::vector<Array> TakeRows() { return std::move(results_); }

 private:
  bool IsListed(int source) const;
  int64_t StartOf(int64_t piece) const;
  void Merge(StreamContext& ctx, size_t table, int64_t piece,
             const std::vector<Array>& from) const;

  const ShardTables& tables_;
  const int rank_;
  /// Whether our own rows are listed and gathered as another rank's are. Those
  /// of a paged table must be.
  const bool lists_own_;
  // For each row of the batch. A source is a rank, or after the last of them,
  // the cache. Rows count in its table.
  Scratch<int> sources_;
  Scratch<int64_t> rows_;
  // For each source: how many rows it gives, which ones if they are listed,
  // and where each piece of that list starts.
  std::vector<int64_t> counts_;
  std::vector<Array> lists_;
  std::vector<std::vector<int64_t>> bounds_;
  int64_t last_row_ = 0, num_pieces_ = 1;
  std::vector<Array> results_;
};

/// The owner's side of a RowFetch. It refers to the question's memory.
class RowOrder {
 public:
  RowOrder(StreamContext& ctx, const ShardTables& tables,
           MessageReader& question);

  int64_t num_pieces() const { return bounds_.size() - 1; }
  /// Adds nothing past the last piece.
  void Answer(int64_t piece, Parcel& answer) const;

 private:
  const ShardTables& tables_;
  Array rows_;
  Span<const int64_t> bounds_;
};

}  // namespace graph::detail
