#include <utility>

#include "sampling/cpu/expand.h"
#include "sampling/shard/hops.h"

namespace graph::detail {
namespace {

using NodeSets = std::vector<std::unique_ptr<NodeSet>>;

}  // namespace

ShardExpansion::ShardExpansion(StreamContext& ctx, const Shard& shard,
                               const Plan& plan, Seeds seeds, BatchKey key,
                               std::vector<bool> locate)
    : ctx_(ctx),
      shard_(shard),
      plan_(plan),
      excluded_(std::exchange(seeds.excluded, {})),
      locate_(std::move(locate)),
      request_(MakeRequest(plan, seeds, key)),
      visited_(ctx, plan, request_, ctx.state<NodeSets>()),
      owners_(plan.num_node_types()),
      edges_(plan.num_edge_types()) {}

void ShardExpansion::Ask(std::vector<Message>& questions) {
  std::vector<std::vector<int64_t>> excluded(questions.size());
  for (const auto& [type, src, dst, id] : excluded_) {
    const Ids places = shard_.places(plan_.edges[type].row_type);
    auto& list = excluded[shard_.Unpack(places[dst]).owner];
    list.insert(list.end(), {type, src, dst, id});
  }
  for (size_t rank = 0; rank < questions.size(); ++rank) {
    Message& question = questions[rank];
    question.Put(static_cast<int64_t>(request_.key.random_seed));
    question.Put(request_.key.epoch);
    question.Put(request_.key.index);
    question.Put(hop_);
    question.PutList(View(request_.root_times));
    question.PutList(SpanOf(excluded[rank]));
    for (const bool wanted : locate_) question.Put(wanted);
  }
  for (int type = 0; type < plan_.num_node_types(); ++type) {
    AskOfNodes(type, questions);
  }
}

void ShardExpansion::AskOfNodes(int type, std::vector<Message>& questions) {
  const auto frontier = visited_.frontier(type);
  const NodeCodec codec(plan_, type);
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

void ShardExpansion::Hear(std::vector<MessageReader>& answers) {
  for (int type = 0; type < plan_.num_edge_types(); ++type) {
    HearOfEdges(type, answers);
  }
  visited_.Advance();
  ++hop_;
  ctx_.EndStage("relabel");
}

void ShardExpansion::HearOfEdges(int type,
                                 std::vector<MessageReader>& answers) {
  struct Picks {
    MessageReader counts, neighbors, ids, positions;
  };
  std::vector<Picks> picks;
  int64_t total = 0;
  for (MessageReader& answer : answers) {
    const auto next = [&] { return MessageReader(answer.TakeList()); };
    picks.push_back({next(), next(), next(), next()});
    total += picks.back().ids.size();
  }
  const Adjacency& adjacency = plan_.edges[type];
  Edges& edges = edges_[type];
  const EdgeColumns out = edges.hops.emplace_back(ctx_, total).columns();
  int64_t local = visited_.first_of_frontier(adjacency.row_type);
  int64_t made = 0;
  for (const int owner : owners_[adjacency.row_type]) {
    Picks& from = picks[owner];
    const int64_t count = from.counts.Take();
    const auto neighbors = from.neighbors.Take(count);
    const auto ids = from.ids.Take(count);
    for (int64_t i = 0; i < count; ++i, ++made) {
      out.neighbors[made] = neighbors[i];
      out.rows[made] = local;
      out.ids[made] = ids[i];
    }
    for (const int64_t at : from.positions.Take(locate_[type] ? count : 0)) {
      edges.places.push_back(shard_.Pack({owner, at}));
    }
    ++local;
  }
  visited_.set(adjacency.neighbor_type).Relabel(ctx_, out.neighbors);
  edges.per_hop.push_back(total);
}

Subgraph ShardExpansion::Finish() {
  Subgraph subgraph;
  subgraph.nodes = std::move(visited_).Finish();
  for (Edges& edges : edges_) {
    Subgraph::Edges& result = subgraph.edges.emplace_back();
    result.per_hop = std::move(edges.per_hop);
    JoinHops(ctx_, plan_, std::exchange(edges.hops, {}), 0, result);
  }
  return subgraph;
}

}  // namespace graph::detail
