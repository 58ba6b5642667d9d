#include "sampling/shard/hops.h"

#include <algorithm>
#include <utility>

#include "runtime/prefetch.h"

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
      const auto next = [&] { return Ids(answer.TakeIds()); };
      const Lists& from =
          lists_.emplace_back(Lists{next(), next(), next(), next()});
      RequireInMessage(from.ids.size(), from.neighbors.size());
      if (places_) RequireInMessage(from.ids.size(), from.positions.size());
      size_ += from.ids.size();
    }
  }

  int64_t size() const override { return size_; }

  int64_t Next(Span<const int64_t>, int64_t first_local,
               const EdgeColumns out) override {
    int64_t made = 0, row = next_row_;
    for (; row < std::ssize(owners_) && made < kChunk; ++row) {
      Lists& from = lists_[owners_[row]];
      RequireInMessage(from.next_row + 1, from.ends.size());
      const int64_t begin = from.next_pick;
      const int64_t end = std::max(begin, from.ends[from.next_row++]);
      RequireInMessage(end, from.ids.size());
      from.next_pick = end;
      const Ids neighbors = from.neighbors, ids = from.ids;
      for (int64_t at = begin; at < end; ++at, ++made) {
        out.neighbors[made] = neighbors[at];
        out.rows[made] = first_local + row;
        out.ids[made] = ids[at];
      }
      for (int64_t at = begin; places_ != nullptr && at < end; ++at) {
        places_->push_back(shard_.Pack({owners_[row], from.positions[at]}));
      }
    }
    next_row_ = row;
    if (made == 0) Fail<std::runtime_error>("another rank sent stray picks");
    return made;
  }

 private:
  struct Lists {
    // Where each row's picks end, or zero if it has none.
    Ids ends, neighbors, ids, positions;
    int64_t next_row = 0, next_pick = 0;
  };

  const Shard& shard_;
  const std::vector<int>& owners_;
  std::vector<int64_t>* places_;
  std::vector<Lists> lists_;
  int64_t size_ = 0, next_row_ = 0;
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
  std::vector<int64_t> next(questions.size());
  ForEachPrefetched(
      frontier.size(),
      [&](int64_t i) { return places.address(codec.Node(frontier[i])); },
      [&](int64_t i) {
        owners[i] = shard_.Unpack(places[codec.Node(frontier[i])]).owner;
        ++next[owners[i]];
      });
  const Array all = NewIds(job_.ctx, "codes", frontier.size(), Use::kScratch);
  int64_t start = 0;
  for (size_t rank = 0; rank < questions.size(); ++rank) {
    questions[rank].Attach(all.Slice(start, start + next[rank]));
    start += std::exchange(next[rank], start);
  }
  const auto codes = View(all);
  for (int64_t i = 0; i < frontier.size(); ++i) {
    codes[next[owners[i]]++] = frontier[i];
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
