#include "sampling/shard/hops.h"

#include <utility>

namespace graph::detail {
namespace {

// The owners' picks, put back in the order of the frontier.
class OwnersPicks final : public Picks {
 public:
  // Appends the edges' places to `places`, unless that is null.
  OwnersPicks(const Shard& shard, std::vector<MessageReader>& answers,
              const std::vector<int>& owners, std::vector<int64_t>* places)
      : shard_(shard), owners_(owners), places_(places) {
    for (MessageReader& answer : answers) {
      const auto next = [&] { return MessageReader(answer.TakeList()); };
      lists_.push_back({next(), next(), next(), next()});
      size_ += lists_.back().ids.size();
    }
  }

  int64_t size() const override { return size_; }

  int64_t Next(Span<const int64_t>, int64_t local, EdgeColumns out) override {
    int64_t made = 0;
    for (const int owner : owners_) {
      Lists& from = lists_[owner];
      const int64_t count = from.counts.Take();
      const auto neighbors = from.neighbors.Take(count);
      const auto ids = from.ids.Take(count);
      for (int64_t i = 0; i < count; ++i, ++made) {
        out.neighbors[made] = neighbors[i];
        out.rows[made] = local;
        out.ids[made] = ids[i];
      }
      for (const int64_t at : from.positions.Take(places_ ? count : 0)) {
        places_->push_back(shard_.Pack({owner, at}));
      }
      ++local;
    }
    return made;
  }

 private:
  struct Lists {
    MessageReader counts, neighbors, ids, positions;
  };

  const Shard& shard_;
  const std::vector<int>& owners_;
  std::vector<int64_t>* places_;
  std::vector<Lists> lists_;
  int64_t size_ = 0;
};

}  // namespace

ShardHops::ShardHops(const BatchJob& job, const Shard& shard,
                     std::vector<ExcludedEdge> excluded,
                     std::vector<bool> locate)
    : CpuHops(job),
      shard_(shard),
      excluded_(std::move(excluded)),
      locate_(std::move(locate)),
      loop_(job, *this),
      owners_(job.plan.num_node_types()),
      places_(job.plan.num_edge_types()) {}

void ShardHops::Ask(std::vector<Message>& questions) {
  std::vector<std::vector<int64_t>> excluded(questions.size());
  for (const auto& [type, src, dst, id] : excluded_) {
    const Ids places = shard_.places(job_.plan.edges[type].row_type);
    auto& list = excluded[shard_.Unpack(places[dst]).owner];
    list.insert(list.end(), {type, src, dst, id});
  }
  for (size_t rank = 0; rank < questions.size(); ++rank) {
    Message& question = questions[rank];
    question.Put(static_cast<int64_t>(job_.request.key.random_seed));
    question.Put(job_.request.key.epoch);
    question.Put(job_.request.key.index);
    question.Put(loop_.next_hop());
    question.PutList(View(job_.request.root_times));
    question.PutList(SpanOf(excluded[rank]));
    for (const bool wanted : locate_) question.Put(wanted);
  }
  for (int type = 0; type < job_.plan.num_node_types(); ++type) {
    AskOfNodes(type, questions);
  }
}

void ShardHops::AskOfNodes(int type, std::vector<Message>& questions) {
  const auto frontier = visited_.frontier(type);
  const NodeCodec codec(job_.plan, type);
  const Ids places = shard_.places(type);
  std::vector<int>& owners = owners_[type];
  owners.resize(frontier.size());
  for (int64_t i = 0; i < frontier.size(); ++i) {
    owners[i] = shard_.Unpack(places[codec.Node(frontier[i])]).owner;
  }
  std::vector<std::vector<int64_t>> codes(questions.size());
  for (int64_t i = 0; i < frontier.size(); ++i) {
    codes[owners[i]].push_back(frontier[i]);
  }
  for (size_t rank = 0; rank < questions.size(); ++rank) {
    questions[rank].PutList(SpanOf(codes[rank]));
  }
}

void ShardHops::Hear(std::vector<MessageReader>& answers) {
  answers_ = &answers;
  loop_.Step();
}

std::unique_ptr<Picks> ShardHops::CountPicks(int, int edge_type) {
  return std::make_unique<OwnersPicks>(
      shard_, *answers_, owners_[job_.plan.edges[edge_type].row_type],
      locate_[edge_type] ? &places_[edge_type] : nullptr);
}

}  // namespace graph::detail
