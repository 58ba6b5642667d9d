#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "loader/order.h"
#include "loader/shard/tables.h"
#include "loader/worker.h"
#include "sampling/graph_part.h"

namespace graph::detail {

/// Builds one rank's batches of a partitioned graph, and serves the other
/// ranks meanwhile. It has no transport: the caller runs rounds on all ranks,
///
///     Hear(exchange(Answer(exchange(Ask()))))
///
/// until none has more to ask. Large answers come in pieces: while any rank has
/// more, all go on with Hear(exchange(AnswerOn())), and may make one piece
/// before they hear the last. Questions say what they are, so the ranks need
/// not be at the same stage. One thread at a time may use it, Stats aside.
class ShardBuilder {
 public:
  /// `seeds` are made for the shard's graph.
  ShardBuilder(std::shared_ptr<const Shard> shard, SeedSource seeds,
               LoaderOptions options);

  int64_t num_batches() const;
  /// Features come out in the order of `tables`.
  /// @throws std::invalid_argument for a sampler that needs the whole graph.
  void Update(const Sampler& sampler, std::vector<ShardTables> tables);
  /// With `owners`, which has a rank for each seed, see DealToOwners.
  void BeginEpoch(const Schedule& schedule, const Array& owners);

  /// Starts the nth batch of the schedule.
  void BeginBatch(int64_t nth);
  Parcels Ask();
  /// Whether another round must follow that of the last Ask.
  bool has_more() const;
  Parcels Answer(const Parcels& questions);
  Parcels AnswerOn();
  /// Whether another piece must follow the last that was made.
  bool has_more_answers() const { return answered_ < pieces_owed_; }
  void Hear(const Parcels& answers);
  Batch TakeBatch();

  Parcels Inbox(std::vector<int64_t> sizes) {
    return NewParcels(ctx_, std::move(sizes));
  }
  LoaderStats Stats() const;

 private:
  enum class Stage { kDone, kSeeds, kHops, kTables };

  // Each asks for its stage, or finds nothing to ask and moves on.
  void AskForSeeds(std::vector<Message>& questions);
  void AskForHop(std::vector<Message>& questions);
  void AskForTables(std::vector<Message>& questions);
  void AnswerOne(MessageReader& question, Parcel& answer,
                 std::vector<RowOrder>& orders);
  Parcels PackPiece(std::vector<Parcel> answers);
  void AnswerForSeeds(MessageReader& question, Message& answer) const;
  int OwnerOf(FetchedRows::Name row) const;

  const std::shared_ptr<const Shard> shard_;
  const SeedSource seeds_;
  const LoaderOptions options_;
  Counters counters_;
  std::atomic<int64_t> cache_hits_ = 0;
  StreamContext ctx_;
  std::optional<Plan> plan_;
  std::vector<ShardTables> tables_;
  std::optional<EpochOrder> order_;
  bool settled_ = false;

  Stage stage_ = Stage::kDone;
  BatchKey key_;
  FetchedRows fetched_;
  std::set<FetchedRows::Name> wanted_;
  Request request_{};
  std::optional<ShardHops> hops_;
  std::vector<RowFetch> fetches_;
  int64_t heard_ = 0, pieces_due_ = 0;
  Batch batch_;

  Parcels questions_;
  std::vector<std::vector<RowOrder>> orders_;  // By the rank that asks.
  int64_t answered_ = 0, pieces_owed_ = 0;
};

}  // namespace graph::detail
