// Gives unseen nodes the next local ids, in order of first appearance.
//
// Every occurrence bids `known nodes + its position` and the table keeps the
// minimum. Known nodes therefore keep their ids, and the outcome does not
// depend on thread order. Counts stay on the device: nothing here waits.
#pragma once

#include "runtime/executor.h"
#include "sampling/request.h"

namespace graph::detail {

/// A count in device memory. It is written once in a batch, by one kernel.
using Cell = int64_t*;

/// The nodes of one type that a batch has reached: a list of their codes, and a
/// hash table with linear probing from codes to local ids.
struct NodeTable {
  struct alignas(16) Entry {
    uint64_t code, local;
  };
  static constexpr uint64_t kEmpty = UINT64_MAX;

  Span<Entry> entries;
  Span<int64_t> codes;
  Span<uint32_t> places;  ///< Of each node's entry, so that it can be emptied.

  /// Lowers the local id of `code` to `bid`, and returns the code's entry. Both
  /// only ever change one way, so a read spares most of the atomic writes.
  GRAPH_HOST_DEVICE uint32_t Bid(uint64_t code, uint64_t bid) const {
    for (uint32_t at = Home(code);; at = Next(at)) {
      Entry& entry = entries[at];
      uint64_t owner = AtomicLoad(&entry.code);
      if (owner == kEmpty) owner = AtomicCompareSwap(&entry.code, kEmpty, code);
      if (owner != kEmpty && owner != code) continue;
      if (owner == kEmpty || AtomicLoad(&entry.local) > bid)
        AtomicMin(&entry.local, bid);
      return at;
    }
  }

  /// The local id of `code`, or -1. No kernel may be bidding.
  GRAPH_HOST_DEVICE int64_t Find(uint64_t code) const {
    uint32_t at = Home(code);
    while (entries[at].code != code && entries[at].code != kEmpty)
      at = Next(at);
    return static_cast<int64_t>(entries[at].local);
  }

  /// Once every node is forgotten the table is empty. Repeated seeds share an
  /// entry.
  GRAPH_HOST_DEVICE void Forget(int64_t local) const {
    AtomicStore(&entries[places[local]].code, kEmpty);
    AtomicStore(&entries[places[local]].local, kEmpty);
  }

 private:
  GRAPH_HOST_DEVICE uint32_t Home(uint64_t code) const {
    return static_cast<uint32_t>(Key().With(code).Below(entries.size()));
  }
  GRAPH_HOST_DEVICE uint32_t Next(uint32_t at) const {
    return at + 1 == entries.size() ? 0 : at + 1;
  }
};

/// Makes the first `*count` of `from` the first nodes, repeated or not. For
/// seeds that is all of them, and it sets `*count`.
struct EnterNodes {
  NodeTable table;
  Span<const int64_t> from;
  Cell count;
  bool seeds;

  GRAPH_KERNEL void operator()(int64_t i) const {
    if (seeds && i == 0) *count = from.size();
    if (!seeds && i >= *count) return;
    table.codes[i] = from[i];
    table.places[i] = table.Bid(from[i], i);
  }
};

/// The picks of one hop over one edge type, once they have all bid.
struct Bids {
  NodeTable table;
  const int64_t* known;         ///< The number of nodes before them.
  Span<const uint32_t> places;  ///< The entry that each bid for.
  const int64_t *begin, *end;   ///< Where they are in `locals`.
  Span<int64_t> locals;
};

/// The value of a scan. It leaves the winning bid in `locals`.
struct FlagWinners : Bids {
  GRAPH_KERNEL int64_t operator()(int64_t i) const {
    if (*begin + i >= *end) return 0;
    const auto bid = static_cast<int64_t>(table.entries[places[i]].local);
    locals[*begin + i] = bid;
    return bid == *known + i;
  }
};

/// Turns bids into local ids, and appends the winners' nodes.
struct WriteLocalIds : Bids {
  PrefixSums ranks;
  Cell grown;

  GRAPH_KERNEL void operator()(int64_t i) const {
    const int64_t first = *known;
    if (i == 0) *grown = first + ranks[*end - *begin];
    if (*begin + i >= *end) return;
    const int64_t bid = locals[*begin + i];
    if (bid < first) return;
    const int64_t local = first + ranks[bid - first];
    locals[*begin + i] = local;
    if (bid != first + i) return;
    NodeTable::Entry& entry = table.entries[places[i]];
    entry.local = local;
    table.codes[local] = static_cast<int64_t>(entry.code);
    table.places[local] = places[i];
  }
};

}  // namespace graph::detail
