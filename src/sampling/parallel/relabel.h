// Gives unseen nodes the next local ids, in order of first appearance.
//
// Every occurrence bids `known nodes + its position` and the table keeps the
// minimum. Known nodes therefore keep their ids, and the outcome does not
// depend on thread order. Counts stay on the device: nothing here waits.
#pragma once

#include <bit>

#include "runtime/executor.h"
#include "sampling/driver.h"

namespace graph::detail {

/// A count in device memory. It is written once, by one kernel.
using Cell = int64_t*;

/// A hash table from codes to local ids, with linear probing.
struct NodeTable {
  struct Entry {
    uint64_t code, local;
  };
  static constexpr uint64_t kEmpty = UINT64_MAX;

  Span<Entry> entries;

  /// Lowers the local id of `code` to `bid`, and returns the code's entry.
  GRAPH_HOST_DEVICE int64_t Bid(uint64_t code, int64_t bid) const {
    for (int64_t at = Home(code);; at = Next(at)) {
      const uint64_t owner = AtomicCompareSwap(&entries[at].code, kEmpty, code);
      if (owner != kEmpty && owner != code) continue;
      AtomicMin(&entries[at].local, bid);
      return at;
    }
  }

  /// The local id of `code`, or -1. No kernel may be bidding.
  GRAPH_HOST_DEVICE int64_t Find(uint64_t code) const {
    int64_t at = Home(code);
    while (entries[at].code != code && entries[at].code != kEmpty)
      at = Next(at);
    return LocalAt(at);
  }

  GRAPH_HOST_DEVICE int64_t LocalAt(int64_t at) const {
    return static_cast<int64_t>(entries[at].local);
  }

 private:
  GRAPH_HOST_DEVICE int64_t Home(uint64_t code) const {
    return Key().With(code).Below(entries.size());
  }
  GRAPH_HOST_DEVICE int64_t Next(int64_t at) const {
    return at + 1 == entries.size() ? 0 : at + 1;
  }
};

/// The nodes of one type that a batch has reached.
template <typename Executor>
struct ParallelNodeSet {
  Scratch<int64_t> codes;
  Scratch<NodeTable::Entry> entries;
  Cell size = nullptr;
  int64_t bound = 0;  ///< What the host knows: *size is at most this.

  NodeTable table() const { return {entries.span()}; }

  /// Makes room for `capacity` nodes in all.
  void Reserve(StreamContext& ctx, int64_t capacity) {
    if (capacity <= codes.size() && entries.size() > 0) return;
    const Scratch<int64_t> old =
        std::exchange(codes, Scratch<int64_t>(ctx, "node list", capacity));
    entries = Scratch<NodeTable::Entry>(ctx, "relabel table",
                                        capacity + capacity / 2 + 1);
    FillBytes(ctx, entries.span(), 0xFF);
    Enter(ctx, old.span().subspan(0, bound), size);
  }

  /// Makes the first `*count` of `from` the first nodes, repeated or not.
  /// A null `count` means all of them, and sets *size.
  void Enter(StreamContext& ctx, Span<const int64_t> from,
             const int64_t* count) {
    const NodeTable into = table();
    const auto list = codes.span();
    const Cell total = size;
    Executor::ForEach(ctx, "enter nodes", from.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        if (count != nullptr && i >= *count) return;
                        if (count == nullptr && i == 0) *total = from.size();
                        list[i] = from[i];
                        into.Bid(from[i], i);
                      });
  }

  /// The first `*count` of `slots` are entries that were bid for. Sets `locals`
  /// to their local ids, appends the new nodes, and leaves the size in `grown`.
  void Relabel(StreamContext& ctx, Span<const int64_t> slots,
               const int64_t* count, Span<int64_t> locals, Cell grown) {
    const NodeTable nodes = table();
    const auto list = codes.span();
    const int64_t* known = std::exchange(size, grown);
    const Scratch<int64_t> rank_memory(ctx, "ranks", slots.size() + 1);
    const auto ranks = rank_memory.span();
    Executor::ForEach(
        ctx, "flag winners", ranks.size(), [=] GRAPH_KERNEL(int64_t i) {
          ranks[i] = i < *count && nodes.LocalAt(slots[i]) == *known + i;
        });
    Executor::ExclusiveSum(ctx, ranks);
    Executor::ForEach(
        ctx, "write local ids", ranks.size(), [=] GRAPH_KERNEL(int64_t i) {
          if (i == *count) *grown = *known + ranks[i];
          if (i >= *count) return;
          const int64_t bid = nodes.LocalAt(slots[i]);
          locals[i] = bid < *known ? bid : *known + ranks[bid - *known];
        });
    Executor::ForEach(ctx, "append winners", slots.size(),
                      [=] GRAPH_KERNEL(int64_t i) {
                        if (ranks[i + 1] == ranks[i]) return;
                        NodeTable::Entry& entry = nodes.entries[slots[i]];
                        entry.local = locals[i];
                        list[locals[i]] = static_cast<int64_t>(entry.code);
                      });
  }
};

}  // namespace graph::detail
