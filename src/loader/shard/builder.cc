#include "loader/shard/builder.h"

#include <algorithm>
#include <utility>

#include "array/cpu/paged.h"
#include "loader/shard/dealing.h"
#include "runtime/file_pages.h"
#include "sampling/driver.h"
#include "sampling/lazy_index.h"
#include "sampling/method.h"

namespace graph::detail {
namespace {

// The least that a piece brings to a rank. Smaller ones would spend their time
// on starting exchanges, which costs more with more ranks.
int64_t PieceBytes(int64_t ranks) {
  return std::clamp<int64_t>(ranks << 19, 8 << 20, 32 << 20);
}

// An epoch reads all over a shard, so one that fits in memory is read at once.
void Settle(const Shard& shard, const std::vector<ShardTables>& tables) {
  std::vector<Array> arrays = shard.arrays();
  for (const ShardTables& some : tables) {
    arrays.insert(arrays.end(), some.own.begin(), some.own.end());
  }
  for (const Array& array : arrays) {
    if (StoreOf(array).empty() || IsPaged(array)) continue;
    MoveToHugePages(array.data(), array.shape().bytes());
  }
}

}  // namespace

ShardBuilder::ShardBuilder(std::shared_ptr<const Shard> shard, SeedSource seeds,
                           LoaderOptions options)
    : shard_(std::move(shard)),
      seeds_(std::move(seeds)),
      options_(std::move(options)),
      ctx_({Device(), nullptr, options_.allocator}) {}

int64_t ShardBuilder::num_batches() const {
  return EpochOrder(seeds_.source().Size(options_.batch_size), options_, {})
      .num_batches();
}

void ShardBuilder::Update(const Sampler& sampler,
                          std::vector<ShardTables> tables) {
  GRAPH_CHECK_ARG(
      sampler.plan()->method->HasLayers(*sampler.plan()),
      "a shard gives the picked edges only; use subgraph 'directional'");
  for (const ShardTables& some : tables) CheckTables(*shard_, some);
  Plan plan = *sampler.plan();
  IndexOnHost(plan);
  hops_.reset();
  fetches_.clear();
  orders_.clear();
  plan_ = std::move(plan);
  plan_->fetched = &fetched_;
  tables_ = std::move(tables);
}

void ShardBuilder::BeginEpoch(const Schedule& schedule, const Array& owners) {
  if (!std::exchange(settled_, true)) Settle(*shard_, tables_);
  order_.reset();
  order_.emplace(
      seeds_.source().Size(options_.batch_size), options_,
      owners ? DealToOwners(schedule, options_, owners, shard_->num_ranks())
             : schedule);
  key_ = {options_.random_seed, schedule.epoch};
}

void ShardBuilder::BeginBatch(int64_t nth) {
  batch_ = {};
  batch_.index = key_.index = order_.value().IndexOf(nth);
  fetched_ = {};
  fetches_.clear();
  stage_ = Stage::kSeeds;
}

Parcels ShardBuilder::Ask() {
  std::vector<Message> questions(shard_->num_ranks());
  heard_ = 0;
  pieces_due_ = 1;
  if (stage_ == Stage::kSeeds) AskForSeeds(questions);
  if (stage_ == Stage::kHops) AskForHop(questions);
  if (stage_ == Stage::kTables) AskForTables(questions);
  std::vector<Parcel> parcels(questions.size());
  for (size_t rank = 0; rank < parcels.size(); ++rank) {
    parcels[rank].message = std::move(questions[rank]);
  }
  return Pack(ctx_, parcels);
}

bool ShardBuilder::has_more() const {
  return stage_ == Stage::kSeeds ||
         (stage_ == Stage::kHops &&
          (hops_.value().hops_left() > 1 || !tables_.empty()));
}

int ShardBuilder::OwnerOf(FetchedRows::Name row) const {
  const Ids places = shard_->places(shard_->graph().dst_type(row.first));
  return shard_->Unpack(places[row.second]).owner;
}

void ShardBuilder::AskForSeeds(std::vector<Message>& questions) {
  StageTimer timer(ctx_, "seeds", counters_.seeds);
  const std::vector<int64_t> positions = order_.value().Positions(key_.index);
  Drawn drawn = seeds_.source().Draw(plan_.value(), SpanOf(positions), key_);
  timer.Finish();
  wanted_ = fetched_.TakeWanted();
  if (!wanted_.empty()) {
    std::vector<std::vector<int64_t>> rows(questions.size());
    for (const FetchedRows::Name& row : wanted_) {
      auto& list = rows[OwnerOf(row)];
      list.insert(list.end(), {row.first, row.second});
    }
    for (size_t rank = 0; rank < rows.size(); ++rank) {
      questions[rank].Put(static_cast<int>(stage_));
      questions[rank].PutList(SpanOf(rows[rank]));
    }
    return;
  }
  batch_.input_ids = std::move(drawn.input_ids);
  batch_.label_index = std::move(drawn.label_index);
  batch_.link_extras = std::move(drawn.link_extras);
  std::vector<bool> locate(shard_->graph().num_edge_types());
  for (const ShardTables& tables : tables_) {
    if (tables.on_edges) locate[tables.type] = true;
  }
  hops_.reset();
  std::vector<ExcludedEdge> excluded = std::exchange(drawn.seeds.excluded, {});
  request_ = MakeRequest(plan_.value(), drawn.seeds, key_);
  hops_.emplace(BatchJob{ctx_, plan_.value(), request_, {}}, *shard_,
                std::move(excluded), std::move(locate));
  stage_ = Stage::kHops;
}

void ShardBuilder::AskForHop(std::vector<Message>& questions) {
  StageTimer timer(ctx_, "sample", counters_.sample);
  ShardHops& hops = hops_.value();
  if (hops.hops_left() > 0) {
    for (Message& question : questions) question.Put(static_cast<int>(stage_));
    hops.Ask(questions);
  } else {
    batch_.subgraph = hops.Finish();
    stage_ = Stage::kTables;
  }
  timer.Finish();
}

void ShardBuilder::AskForTables(std::vector<Message>& questions) {
  StageTimer timer(ctx_, "gather", counters_.gather);
  for (Message& question : questions) question.Put(static_cast<int>(stage_));
  int64_t bytes = 0;
  for (const ShardTables& tables : tables_) {
    fetches_.emplace_back(ctx_, *shard_, tables,
                          tables.on_edges
                              ? hops_.value().edge_places(tables.type)
                              : View(batch_.subgraph.nodes[tables.type].ids));
    bytes += fetches_.back().bytes_wanted();
    if (tables.hot_rows == 0) continue;
    counters_.cache_lookups += fetches_.back().num_remote();
    cache_hits_ += fetches_.back().num_cached();
  }
  pieces_due_ = std::max<int64_t>(bytes / PieceBytes(shard_->num_ranks()), 1);
  for (RowFetch& fetch : fetches_) fetch.Ask(ctx_, pieces_due_, questions);
  timer.Finish();
}

Parcels ShardBuilder::Answer(const Parcels& questions) {
  questions_ = questions;
  answered_ = pieces_owed_ = 0;
  orders_.clear();
  std::vector<Parcel> answers;
  for (MessageReader& question : Unpack(questions_)) {
    AnswerOne(question, answers.emplace_back(), orders_.emplace_back());
  }
  return PackPiece(std::move(answers));
}

Parcels ShardBuilder::AnswerOn() {
  return PackPiece(std::vector<Parcel>(orders_.size()));
}

Parcels ShardBuilder::PackPiece(std::vector<Parcel> answers) {
  StageTimer timer(ctx_, "gather", counters_.gather);
  for (size_t rank = 0; rank < answers.size(); ++rank) {
    for (const RowOrder& order : orders_[rank]) {
      order.Answer(answered_, answers[rank]);
    }
  }
  ++answered_;
  Parcels packed = Pack(ctx_, answers);
  timer.Finish();
  return packed;
}

void ShardBuilder::AnswerOne(MessageReader& question, Parcel& answer,
                             std::vector<RowOrder>& orders) {
  if (question.empty()) return;
  const auto stage = static_cast<Stage>(question.Take());
  if (stage == Stage::kSeeds) return AnswerForSeeds(question, answer.message);
  if (stage == Stage::kHops) {
    StageTimer timer(ctx_, "sample", counters_.sample);
    AnswerHop(ctx_, *shard_, plan_.value(), question, answer.message);
    return timer.Finish();
  }
  for (const ShardTables& tables : tables_) {
    const RowOrder& order = orders.emplace_back(ctx_, tables, question);
    pieces_owed_ = std::max(pieces_owed_, order.num_pieces());
  }
}

void ShardBuilder::AnswerForSeeds(MessageReader& question,
                                  Message& answer) const {
  const Graph& graph = shard_->graph();
  for (MessageReader rows(question.TakeList()); !rows.empty();) {
    const auto type = static_cast<int>(rows.Take());
    const Csr& csr = GraphPart::Rows(graph, type);
    const int64_t row = shard_->RowOf(graph.dst_type(type), rows.Take());
    const auto bounds = View(csr.indptr).subspan(row, 2);
    const Ids sources(csr.indices);
    answer.Put(bounds[1] - bounds[0]);
    for (int64_t at = bounds[0]; at < bounds[1]; ++at) answer.Put(sources[at]);
  }
}

void ShardBuilder::Hear(const Parcels& answers) {
  if (heard_ == pieces_due_) return;  // The rest are for other ranks.
  const int64_t piece = heard_++;
  std::vector<MessageReader> readers = Unpack(answers);
  if (stage_ == Stage::kSeeds) {
    for (const FetchedRows::Name& row : wanted_) {
      fetched_.Add(row, readers[OwnerOf(row)].TakeList());
    }
  } else if (stage_ == Stage::kHops) {
    StageTimer timer(ctx_, "sample", counters_.sample);
    hops_.value().Hear(readers);
    timer.Finish();
  } else if (stage_ == Stage::kTables) {
    StageTimer timer(ctx_, "gather", counters_.gather);
    for (RowFetch& fetch : fetches_) fetch.Hear(ctx_, piece, readers);
    timer.Finish();
    if (heard_ == pieces_due_) stage_ = Stage::kDone;
  }
}

Batch ShardBuilder::TakeBatch() {
  // Without tables, no round follows the last hop.
  if (stage_ == Stage::kHops) batch_.subgraph = hops_.value().Finish();
  stage_ = Stage::kDone;
  for (RowFetch& fetch : std::exchange(fetches_, {})) {
    for (Array& rows : fetch.TakeRows()) {
      batch_.features.push_back(std::move(rows));
    }
  }
  if (IsChecked()) CheckSubgraph(ctx_, plan_.value(), batch_.subgraph);
  ++counters_.batches;
  return std::exchange(batch_, {});
}

LoaderStats ShardBuilder::Stats() const {
  LoaderStats stats{counters_.batches, counters_.seeds, counters_.sample,
                    counters_.gather};
  stats.cache_lookups = counters_.cache_lookups;
  stats.cache_hits = cache_hits_;
  return stats;
}

}  // namespace graph::detail
