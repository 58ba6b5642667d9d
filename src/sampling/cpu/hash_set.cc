#include "sampling/cpu/hash_set.h"

#include <algorithm>
#include <bit>

#include "runtime/polling.h"
#include "runtime/prefetch.h"
#include "sampling/cpu/dense_set.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace graph::detail {
namespace {

constexpr int kBucketBits = 3;
constexpr uint32_t kBucket = 1 << kBucketBits;
constexpr uint32_t kAtHome = uint32_t{1} << 31;
constexpr int kMostExactBits = 31 - kBucketBits;
constexpr int64_t kBlock = 4096;

// Bit 2i is set if entry i is empty, or has `tag` in the bits of `tag_mask`.
uint32_t TaggedOrEmpty(Span<const uint32_t> bucket, uint32_t tag_mask,
                       uint32_t tag) {
#ifdef __x86_64__
  const auto test = [&](int at) {
    const __m128i four =
        _mm_load_si128(reinterpret_cast<const __m128i*>(&bucket[at]));
    const __m128i tags = four & _mm_set1_epi32(static_cast<int>(tag_mask));
    return _mm_cmpeq_epi32(tags, _mm_set1_epi32(static_cast<int>(tag))) |
           _mm_cmpeq_epi32(four, __m128i{});
  };
  return _mm_movemask_epi8(_mm_packs_epi32(test(0), test(4)));
#else
  uint32_t found = 0;
  for (uint32_t at = 0; at < kBucket; ++at) {
    const uint32_t hit = (bucket[at] == 0) | ((bucket[at] & tag_mask) == tag);
    found |= hit << (2 * at);
  }
  return found;
#endif
}

// A table is at most three quarters full.
int64_t EntriesFor(int64_t nodes) {
  return static_cast<int64_t>(
      std::bit_ceil(std::max<uint64_t>(nodes + nodes / 3, 1024)));
}

}  // namespace

uint32_t HashSet::Table::Home(int64_t code) const {
  return static_cast<uint32_t>(code * multiplier >> (64 - bits)) & -kBucket;
}

uint32_t HashSet::Table::Tag(int64_t code) const {
  const int home_bits = bits - kBucketBits;
  const auto rest =
      static_cast<uint32_t>(code * multiplier >> (64 - home_bits - 31));
  return (rest & ~local_mask) | kAtHome;
}

HashSet::HashSet(StreamContext& ctx, int64_t limit)
    : memory_(ctx, "relabel table", EntriesFor(0)) {
  Forget(limit);
}

// Inlined, it would take the registers that RelabelBlock needs.
[[gnu::noinline]] HashSet::Place HashSet::Probe(int64_t code) const {
  const int64_t home = table_.Home(code);
  const uint32_t mask = table_.local_mask;
  const uint32_t home_tag = table_.Tag(code);
  for (int64_t at = home;; ++at) {
    at &= table_.entries.size() - 1;
    const uint32_t tag =
        (at & -int64_t{kBucket}) == home ? home_tag : home_tag - kAtHome;
    uint32_t& entry = table_.entries[at];
    if (entry == 0 ||
        ((entry & ~mask) == tag && list_[(entry & mask) - 1] == code)) {
      return {&entry, tag};
    }
  }
}

// One test of the home bucket settles most codes, and nothing branches on
// whether they are new.
void HashSet::RelabelBlock(Span<int64_t> codes) {
  const Table table = table_;
  uint32_t homes[kBlock], tags[kBlock];
  for (int64_t i = 0; i < codes.size(); ++i) {
    homes[i] = table.Home(codes[i]);
    tags[i] = table.Tag(codes[i]);
  }
  const auto list = list_;
  const bool exact = code_bits_ <= kMostExactBits;
  auto next = static_cast<uint32_t>(size_);
  ForEachPrefetched(
      codes.size(), [&](int64_t i) { return &table.entries[homes[i]]; },
      [&](int64_t i) {
        const auto bucket = table.entries.subspan(homes[i], kBucket);
        const uint32_t found =
            TaggedOrEmpty(bucket, ~table.local_mask, tags[i]);
        PrefetchOutput(&list[next]);
        const int64_t code = list[next] = codes[i];
        // The node that an entry names, or if it is empty, would name.
        const auto local_of = [&](uint32_t entry) {
          return ((entry & table.local_mask) |
                  ((next + 1) & -uint32_t{entry == 0})) -
                 1;
        };
        Place place = {nullptr, tags[i]};
        if (found != 0) [[likely]] {
          place.entry = &bucket[std::countr_zero(found) / 2U];
        }
        if (found == 0 || (!exact && list[local_of(*place.entry)] != code))
            [[unlikely]] {
          place = Probe(code);
        }
        const uint32_t local = local_of(*place.entry);
        *place.entry = place.tag | (local + 1);
        next += local == next;
        codes[i] = local;
      });
  size_ = next;
}

void HashSet::Relabel(StreamContext& ctx, Span<int64_t> codes) {
  for (int64_t begin = 0; begin < codes.size(); begin += kBlock) {
    const int64_t count = std::min(kBlock, codes.size() - begin);
    Reserve(ctx, count);
    GrowFor(ctx, size_ + count);
    RelabelBlock(codes.subspan(begin, count));
  }
}

int64_t HashSet::Find(int64_t code) const {
  return int64_t{*Probe(code).entry & table_.local_mask} - 1;
}

void HashSet::Clear(int64_t entries) {
  const int bits = BitWidth(entries - 1);
  const int spare = 64 - code_bits_;
  table_ = {memory_.span().subspan(0, entries),
            (0x9E3779B97F4A7C15 >> spare | 1) << spare, bits,
            (uint32_t{1} << std::min(bits, 31)) - 1};
  std::ranges::fill(table_.entries, 0);
}

bool HashSet::GrowFor(StreamContext& ctx, int64_t nodes) {
  const int64_t entries = EntriesFor(nodes);
  if (entries <= table_.entries.size()) return false;
  if (entries > memory_.size()) {
    memory_ = Scratch<uint32_t>(ctx, "relabel table", entries, Use::kLasting);
  }
  Clear(entries);
  Enter(ctx, 0);
  return true;
}

bool HashSet::Suits(int64_t limit) const {
  return limit > DenseSet::kMostCodes;
}

// Small batches must not go on clearing the table of a large one.
void HashSet::Forget(int64_t limit) {
  code_bits_ = BitWidth(limit - 1);
  Clear(std::min(memory_.size(), EntriesFor(size_ + size_ / 4)));
}

void HashSet::Enter(StreamContext& ctx, int64_t begin) {
  if (GrowFor(ctx, size_)) return;
  const auto added = codes().subspan(begin, size_ - begin);
  ForEachPrefetched(
      added.size(),
      [&](int64_t i) { return &table_.entries[table_.Home(added[i])]; },
      [&](int64_t i) {
        PollAt(i);
        const auto [entry, tag] = Probe(added[i]);
        if (*entry == 0) *entry = tag | static_cast<uint32_t>(begin + i + 1);
      });
}

}  // namespace graph::detail
