#include "sampling/cpu/node_set.h"

#include "sampling/cpu/dense_set.h"
#include "sampling/cpu/hash_set.h"

namespace graph::detail {

void NodeSet::Reset(StreamContext& ctx, std::unique_ptr<NodeSet>& set,
                    int64_t limit) {
  if (set && set->Suits(limit)) {
    set->Forget(limit);
    set->size_ = 0;
    set->list_ = set->own_list_.span();
  } else if (limit <= DenseSet::kMostCodes) {
    set = std::make_unique<DenseSet>(ctx, limit);
  } else {
    set = std::make_unique<HashSet>(ctx, limit);
  }
}

void NodeSet::AddSeeds(StreamContext& ctx, Span<const int64_t> seeds) {
  Reserve(ctx, seeds.size());
  std::ranges::copy(seeds, list_.subspan(size_, seeds.size()).begin());
  size_ += seeds.size();
  Enter(ctx, size_ - seeds.size());
}

void NodeSet::MoveList(Span<int64_t> room) {
  std::ranges::copy(codes(), room.subspan(0, size_).begin());
  list_ = room;
}

void NodeSet::Reserve(StreamContext& ctx, int64_t more) {
  if (size_ + more <= list_.size()) return;
  CheckBatchSize(size_ + more);
  Scratch<int64_t> larger(ctx, "node list",
                          std::min(2 * (size_ + more), kMostPerBatch),
                          Use::kLasting);
  MoveList(larger.span());
  own_list_ = std::move(larger);
}

}  // namespace graph::detail
