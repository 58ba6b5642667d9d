#include "sampling/cpu/node_set.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "sampling/driver.h"

namespace graph::detail {
namespace {

// Past this, a table with an entry for each node no longer fits the cache, and
// would make a worker's memory grow with the graph.
constexpr int64_t kMostDense = int64_t{4} << 20;
constexpr int64_t kAhead = 24;

// The loop of both tables. `table` finds a code's entry, claiming it if needed.
// Whether a node is new is a coin toss, so nothing branches on it.
template <typename Table>
int64_t RelabelWith(const Table table, uint32_t base, Span<int64_t> list,
                    int64_t size, Span<int64_t> codes) {
  const int64_t count = codes.size();
  for (int64_t i = 0; i < std::min(kAhead, count); ++i)
    table.Prefetch(codes[i]);
  auto next = static_cast<uint32_t>(base + size);
  for (int64_t i = 0; i < count; ++i) {
    if (i + kAhead < count) table.Prefetch(codes[i + kAhead]);
    const int64_t code = codes[i];
    uint32_t& entry = table.Claim(code, base);
    const uint32_t fresh = entry < base;
    const uint32_t stamp = entry ^ ((entry ^ next) & -fresh);
    entry = stamp;
    list[next - base] = code;
    next += fresh;
    codes[i] = stamp - base;
  }
  return next - base;
}

class DenseSet final : public NodeSet {
 public:
  DenseSet(Lane& lane, int64_t limit) : stamps_(lane, "relabel table", limit) {
    Clear();
  }

  void Relabel(Lane& lane, Span<int64_t> codes) override {
    Reserve(lane, codes.size());
    size_ =
        RelabelWith(Table{stamps_.span()}, base_, codes_.span(), size_, codes);
  }

  int64_t Find(int64_t code) const override {
    return std::max<int64_t>(int64_t{stamps_.span()[code]} - base_, -1);
  }

 private:
  struct Table {
    Span<uint32_t> stamps;

    void Prefetch(int64_t code) const { __builtin_prefetch(&stamps[code]); }
    uint32_t& Claim(int64_t code, uint32_t) const { return stamps[code]; }
  };

  bool Suits(int64_t limit) const override { return limit <= stamps_.size(); }
  void Clear() override { std::ranges::fill(stamps_.span(), 0); }

  Scratch<uint32_t> stamps_;
};

// Open addressing with linear probing, at most half full.
template <typename Code>
class HashSet final : public NodeSet {
 public:
  explicit HashSet(Lane& lane) { Grow(lane, 1024); }

  void Relabel(Lane& lane, Span<int64_t> codes) override {
    Reserve(lane, codes.size());
    const int64_t needed = 2 * (size_ + codes.size());
    if (needed > entries_.size()) Grow(lane, needed);
    size_ = RelabelWith(table(), base_, codes_.span(), size_, codes);
  }

  int64_t Find(int64_t code) const override {
    return std::max<int64_t>(int64_t{table().Probe(code, base_).stamp} - base_,
                             -1);
  }

 private:
  struct Entry {
    Code code;
    uint32_t stamp;
  };

  struct Table {
    Span<Entry> entries;
    int shift;

    int64_t Home(int64_t code) const {
      return static_cast<int64_t>(code * 0x9E3779B97F4A7C15 >> shift);
    }
    void Prefetch(int64_t code) const {
      __builtin_prefetch(&entries[Home(code)]);
    }
    Entry& Probe(int64_t code, uint32_t base) const {
      int64_t at = Home(code);
      // One branch, taken only on a collision.
      while (static_cast<Code>(-static_cast<Code>(entries[at].stamp >= base) &
                               (entries[at].code ^ code)) != 0) {
        at = (at + 1) & (entries.size() - 1);
      }
      return entries[at];
    }
    uint32_t& Claim(int64_t code, uint32_t base) const {
      Entry& entry = Probe(code, base);
      entry.code = static_cast<Code>(code);
      return entry.stamp;
    }
  };

  Table table() const {
    return {entries_.span(), 65 - BitWidth(entries_.size())};
  }

  void Grow(Lane& lane, uint64_t needed) {
    entries_ = Scratch<Entry>(lane, "relabel table",
                              static_cast<int64_t>(std::bit_ceil(needed)));
    Clear();
    // Backwards, so that a repeated seed keeps its first place.
    for (int64_t local = size_; local-- > 0;) {
      table().Claim(codes()[local], base_) =
          static_cast<uint32_t>(base_ + local);
    }
  }

  bool Suits(int64_t limit) const override {
    return limit > kMostDense && (limit > UINT32_MAX) == (sizeof(Code) == 8);
  }
  void Clear() override { std::ranges::fill(entries_.span(), Entry{}); }

  Scratch<Entry> entries_;
};

}  // namespace

void NodeSet::Reset(Lane& lane, std::unique_ptr<NodeSet>& set, int64_t limit) {
  if (set && set->Suits(limit)) {
    set->base_ += static_cast<uint32_t>(std::exchange(set->size_, 0));
    if (set->base_ > UINT32_MAX - kMostPerBatch) {
      set->Clear();
      set->base_ = 1;
    }
  } else if (limit <= kMostDense) {
    set = std::make_unique<DenseSet>(lane, limit);
  } else if (limit <= UINT32_MAX) {
    set = std::make_unique<HashSet<uint32_t>>(lane);
  } else {
    set = std::make_unique<HashSet<uint64_t>>(lane);
  }
}

void NodeSet::AddSeeds(Lane& lane, Span<const int64_t> seeds) {
  for (const int64_t seed : seeds) {
    const int64_t place = size_;
    int64_t local = seed;
    Relabel(lane, {&local, 1});
    codes_.span()[place] = seed;
    size_ = place + 1;
  }
}

void NodeSet::Reserve(Lane& lane, int64_t more) {
  if (size_ + more <= codes_.size()) return;
  CheckBatchSize(size_ + more);
  Scratch<int64_t> larger(lane, "node list",
                          std::min(2 * (size_ + more), kMostPerBatch));
  CopyItems(lane, codes(), larger.span());
  codes_ = std::move(larger);
}

}  // namespace graph::detail
