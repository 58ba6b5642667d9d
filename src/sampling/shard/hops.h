// Sampling across ranks. A node's picks depend only on its row and its key, so
// its owner makes them. The rank that builds the batch puts the owners' answers
// back in the order of its frontier, and relabels them as one machine would.
#pragma once

#include <vector>

#include "sampling/cpu/visited_nodes.h"
#include "sampling/shard/message.h"
#include "sampling/shard/shard.h"

namespace graph::detail {

/// The side of the rank that builds the batch. Its lists have an entry for
/// each rank.
class ShardExpansion {
 public:
  /// `plan` is made for the shard's graph. `locate` names the edge types whose
  /// places are wanted.
  ShardExpansion(StreamContext& ctx, const Shard& shard, const Plan& plan,
                 Seeds seeds, BatchKey key, std::vector<bool> locate);

  int hops_left() const { return plan_.num_hops() - hop_; }
  void Ask(std::vector<Message>& questions);
  void Hear(std::vector<MessageReader>& answers);

  /// The packed Place of each edge of the batch.
  Span<const int64_t> edge_places(int type) const {
    return SpanOf(edges_[type].places);
  }
  Subgraph Finish();

 private:
  struct Edges {
    std::vector<EdgeScratch> hops;
    std::vector<int64_t> places, per_hop;
  };

  void AskOfNodes(int type, std::vector<Message>& questions);
  void HearOfEdges(int type, std::vector<MessageReader>& answers);

  StreamContext& ctx_;
  const Shard& shard_;
  const Plan& plan_;
  const std::vector<ExcludedEdge> excluded_;
  const std::vector<bool> locate_;
  const Request request_;
  VisitedNodes visited_;
  int hop_ = 0;
  std::vector<std::vector<int>> owners_;  // Of the frontier, by node type.
  std::vector<Edges> edges_;
};

/// The owner's side.
void AnswerHop(StreamContext& ctx, const Shard& shard, const Plan& plan,
               MessageReader& question, Message& answer);

}  // namespace graph::detail
