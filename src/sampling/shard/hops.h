// Sampling across ranks. A node's picks depend only on its row and its key, so
// its owner makes them. The rank that builds the batch puts the owners' answers
// back in the order of its frontier, and relabels them as one machine would.
#pragma once

#include <vector>

#include "sampling/cpu/hops.h"
#include "sampling/shard/message.h"
#include "sampling/shard/shard.h"

namespace graph::detail {

/// The side of the rank that builds the batch. Its lists have an entry for
/// each rank.
class ShardHops final : private CpuHops {
 public:
  /// The job's plan is made for the shard's graph, and its request excludes
  /// nothing, as the owners do that. `locate` names the edge types whose places
  /// are wanted.
  ShardHops(const BatchJob& job, const Shard& shard,
            std::vector<ExcludedEdge> excluded, std::vector<bool> locate);

  int hops_left() const { return loop_.hops_left(); }
  void Ask(std::vector<Message>& questions);
  /// Takes the step that Ask was about.
  void Hear(std::vector<MessageReader>& answers);

  /// The packed Place of each edge of the batch.
  Span<const int64_t> edge_places(int type) const {
    return SpanOf(places_[type]);
  }
  Subgraph Finish() { return loop_.Finish().subgraph; }

 private:
  void AskOfNodes(int type, std::vector<Message>& questions);
  std::unique_ptr<Picks> CountPicks(int hop, int edge_type) override;

  const Shard& shard_;
  const std::vector<ExcludedEdge> excluded_;
  const std::vector<bool> locate_;
  HopLoop loop_;
  std::vector<std::vector<int>> owners_;      // Of the frontier, by node type.
  std::vector<std::vector<int64_t>> places_;  // By edge type.
  std::vector<MessageReader>* answers_ = nullptr;
};

/// The owner's side.
void AnswerHop(StreamContext& ctx, const Shard& shard, const Plan& plan,
               MessageReader& question, Message& answer);

}  // namespace graph::detail
