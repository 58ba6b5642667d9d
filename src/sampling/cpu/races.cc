#include "sampling/cpu/races.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/processor.h"
#include "sampling/rules/race.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace graph::detail {
namespace {

constexpr int64_t kBlock = 64;
// Ranks that differ by this much order as their tickets do. Each is within one
// and a half of the truth.
constexpr uint64_t kDoubt = 4;

// For each edge of a block, at most its rank.
struct alignas(64) Bounds {
  uint32_t of[kBlock];
};

Key KeyOf(const Race& race, int64_t offset) {
  const Rows& rows = race.rows;
  return race.key.With(race.by_neighbor
                           ? rows.indices[rows.Position(race.row, offset)]
                           : offset);
}

[[gnu::noinline]] bool TicketBeats(const Race& race, uint32_t one,
                                   uint32_t other) {
  const auto ticket_of = [&](int64_t offset) {
    const Key key = KeyOf(race, offset);
    return race.weighted ? Ticket::Weighted(race.rows, race.row, offset, key)
                         : Ticket{key.bits(), 1, offset};
  };
  return ticket_of(one).Beats(ticket_of(other));
}

// A weighted ticket's fraction as a float, whose bits order as it does.
uint32_t WeightedRank(uint64_t bits, uint64_t weight) {
  // NegativeLog rounds up, which in a small number is more than a float's
  // error.
  double number =
      0.5 - 0x1p36 * std::log2(static_cast<double>(bits | 1) * 0x1p-64);
  if (number < 0x1p24) number = static_cast<double>(NegativeLog(bits));
  return std::bit_cast<uint32_t>(
      static_cast<float>(number / static_cast<double>(weight)));
}

// Without a logarithm, since -ln(u) >= 1 - u. The factor is rounded well down.
uint32_t WeightedBound(uint64_t bits, uint64_t weight) {
  constexpr float kFactor = 0x1p5F * 1.4426F;
  const auto rest = static_cast<float>(static_cast<int32_t>(~bits >> 33));
  return std::bit_cast<uint32_t>(
      rest * kFactor / static_cast<float>(static_cast<int64_t>(weight | 1)));
}

// Bounds the block from `first`. Its loops have a fixed length, and so are
// vectorized; what they compute for edges past the row's end means nothing.
template <bool kWeighted>
void Bound(const Race& race, int64_t first, Bounds& bounds) {
  const Rows& rows = race.rows;
  const Row& row = race.row;
  const Key key = race.key;
  const int64_t slot = row.first + first;
  const int64_t count = std::min(kBlock, row.end - first);
  const bool has_room = slot > 0 && slot + kBlock <= rows.indices.size();
  alignas(64) uint64_t bits[kBlock];
  if (!race.by_neighbor) {
    for (int i = 0; i < kBlock; ++i) bits[i] = key.With(first + i).bits();
  } else if (has_room && rows.in_stored_order()) {
    const Ids ids = rows.indices;
    for (int i = 0; i < kBlock; ++i) bits[i] = key.With(ids[slot + i]).bits();
  } else {
    std::ranges::fill(bits, 0);
    for (int i = 0; i < count; ++i) bits[i] = KeyOf(race, first + i).bits();
  }
  if constexpr (!kWeighted) {
    for (int i = 0; i < kBlock; ++i) bounds.of[i] = bits[i] >> 32;
  } else if (has_room) {
    const auto sums = rows.sums.subspan(slot - 1, kBlock + 1);
    for (int i = 0; i < kBlock; ++i) {
      bounds.of[i] = WeightedBound(bits[i], sums[i + 1] - sums[i]);
    }
    if (first == 0) bounds.of[0] = 0;  // The sum before is another row's.
  } else {
    bounds = {};
  }
}

// Each of these has a bit for every bound that is at most `limit`.
struct PlainVotes {
  static uint64_t UpTo(const Bounds& bounds, uint32_t limit) {
    uint64_t votes = 0;
    for (int i = 0; i < kBlock; ++i) {
      votes |= uint64_t{bounds.of[i] <= limit} << i;
    }
    return votes;
  }
};

#ifdef __x86_64__
struct Avx2Votes {
  [[gnu::target("avx2")]] static uint64_t UpTo(const Bounds& bounds,
                                               uint32_t limit) {
    using Eight = uint32_t __attribute__((vector_size(32), may_alias));
    uint64_t votes = 0;
    for (int i = 0; i < kBlock; i += 8) {
      const auto within =
          *reinterpret_cast<const Eight*>(bounds.of + i) <= limit;
      votes |= static_cast<uint64_t>(_mm256_movemask_ps(__m256(within))) << i;
    }
    return votes;
  }
};

struct Avx512Votes {
  [[gnu::target("avx512f")]] static uint64_t UpTo(const Bounds& bounds,
                                                  uint32_t limit) {
    const __m512i limits = _mm512_set1_epi32(static_cast<int>(limit));
    uint64_t votes = 0;
    for (int i = 0; i < kBlock; i += 16) {
      votes |= uint64_t{_mm512_cmple_epu32_mask(
                   _mm512_load_si512(bounds.of + i), limits)}
               << i;
    }
    return votes;
  }
};
#endif

// The winners so far, with the worst on top, each as its rank above its offset.
// `entries` has one more, which means nothing.
class Winners {
 public:
  Winners(const Race& race, Span<uint64_t> entries)
      : race_(race), entries_(entries), wanted_(entries.size() - 1) {
    entries[wanted_] = 0;
  }

  // No edge whose rank is above this can enter.
  uint32_t limit() const {
    if (size_ < wanted_) return UINT32_MAX;
    return std::min<uint64_t>((entries_[0] >> 32) + kDoubt, UINT32_MAX);
  }

  bool full() const { return size_ == wanted_; }

  void Enter(uint32_t rank, int64_t offset) {
    const uint64_t entry = uint64_t{rank} << 32 | offset;
    if (full()) {
      if (Beats(entry, entries_[0])) SiftDown(0, entry);
      return;
    }
    entries_[size_++] = entry;
    if (!full()) return;
    for (int64_t at = size_ / 2; at-- > 0;) {
      PollAt(at);
      SiftDown(at, entries_[at]);
    }
  }

 private:
  bool Beats(uint64_t one, uint64_t other) const {
    if (one - other + (kDoubt << 32) < 2 * (kDoubt << 32)) [[unlikely]] {
      return TicketBeats(race_, one, other);
    }
    return one < other;
  }

  void SiftDown(int64_t at, uint64_t entry) {
    for (int64_t child = 2 * at + 1; child < wanted_; child = 2 * at + 1) {
      __builtin_prefetch(&entries_[std::min(8 * at + 10, wanted_)]);
      child +=
          Beats(entries_[child], entries_[child + 1]) & (child + 1 < wanted_);
      if (Beats(entries_[child], entry)) break;
      entries_[at] = entries_[child];
      at = child;
    }
    entries_[at] = entry;
  }

  const Race& race_;
  Span<uint64_t> entries_;
  int64_t wanted_, size_ = 0;
};

template <typename Votes, bool kWeighted>
void Run(const Race& race, Span<uint64_t> heap) {
  const Rows& rows = race.rows;
  const Row row = race.row;
  const bool all_eligible = row.eligible == row.end - row.begin;
  Winners winners(race, heap);
  for (int64_t first = row.begin; first < row.end; first += kBlock) {
    PollAt(first - row.begin);
    Bounds bounds;
    Bound<kWeighted>(race, first, bounds);
    uint64_t votes =
        ~uint64_t{0} >> std::max<int64_t>(first + kBlock - row.end, 0);
    votes &= Votes::UpTo(bounds, winners.limit());
    while (votes != 0) {
      const int64_t offset = first + std::countr_zero(votes);
      votes &= votes - 1;
      if (!all_eligible && !rows.IsEligible(row, offset)) continue;
      winners.Enter(kWeighted ? WeightedRank(KeyOf(race, offset).bits(),
                                             rows.Weight(row, offset))
                              : bounds.of[offset - first],
                    offset);
      if (winners.full()) votes &= Votes::UpTo(bounds, winners.limit());
    }
  }
}

template <typename Votes>
void Run(const Race& race, Span<uint64_t> heap) {
  race.weighted ? Run<Votes, true>(race, heap) : Run<Votes, false>(race, heap);
}

#ifdef __x86_64__
[[gnu::target("avx2"), gnu::flatten]] void RunAvx2(const Race& race,
                                                   Span<uint64_t> heap) {
  Run<Avx2Votes>(race, heap);
}

[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl"), gnu::flatten]] void
RunAvx512(const Race& race, Span<uint64_t> heap) {
  Run<Avx512Votes>(race, heap);
}
#endif

}  // namespace

void RunRace(const Race& race, Span<uint32_t> picks,
             std::vector<uint64_t>& heap) {
  heap.resize(picks.size() + 1);
  void (*run)(const Race&, Span<uint64_t>) = Run<PlainVotes>;
#ifdef __x86_64__
  if (HasAvx2()) run = HasAvx512() ? RunAvx512 : RunAvx2;
#endif
  run(race, SpanOf(heap));
  for (int64_t i = 0; i < picks.size(); ++i) {
    picks[i] = static_cast<uint32_t>(heap[i]);
  }
}

}  // namespace graph::detail
