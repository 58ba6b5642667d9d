#include "sampling/cpu/labor_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/prefetch.h"
#include "runtime/processor.h"
#include "sampling/rules/registry.h"

#ifdef __x86_64__
#include "sampling/cpu/lanes.h"
#endif

namespace graph::detail {
namespace {

constexpr int kMostWinners = 32;

#ifdef __x86_64__
constexpr int kLanes = 16, kMostContenders = 512;
constexpr uint32_t kMostEdges = 1 << 16;

[[gnu::target("avx512f")]] __mmask16 Above(Halves16 one, Halves16 other) {
  return _mm512_cmpgt_epu32_mask(__m512i(one), __m512i(other));
}

[[gnu::target("avx512f")]] Halves16 Put(Halves16 old, __mmask16 where,
                                        Halves16 values) {
  return Halves16(_mm512_mask_mov_epi32(__m512i(old), where, __m512i(values)));
}

__mmask16 FirstLanes(int64_t count) {
  return (1U << std::clamp<int64_t>(count, 0, kLanes)) - 1;
}

// An edge's rank is the top half of its ticket, and its place counts from the
// row's first eligible edge.
struct Entries {
  Halves16 ranks, places;
};

// Goes through the rows' neighbours ahead of the races. A line at a time, its
// misses overlap with their work.
template <typename Id>
class Lookahead {
 public:
  Lookahead(Span<const Id> indices, Span<const Row> rows)
      : indices_(indices), rows_(rows) {
    for (int i = 0; i < 4 * kLanes; ++i) Advance();
  }

  // By as many neighbours as a vector has lanes.
  [[gnu::always_inline]] void Advance() {
    constexpr int64_t kPerLine = 64 / sizeof(Id);
    for (int64_t done = 0; done < kLanes; done += kPerLine) {
      if (at_ >= end_) {
        if (next_row_ == rows_.size()) return;
        const Row& row = rows_[next_row_++];
        at_ = (row.first + row.begin) & -kPerLine;
        end_ = row.first + row.end;
      }
      PrefetchFar(indices_.data() + at_);
      at_ += kPerLine;
    }
  }

 private:
  Span<const Id> indices_;
  Span<const Row> rows_;
  int64_t next_row_ = 0, at_ = 0, end_ = 0;
};

class Races {
 public:
  // So many earlier edges are expected to beat one that only just contends.
  // With this margin, hardly one row in a thousand has fewer than it picks.
  explicit Races(int wanted)
      : wanted_(wanted),
        bar_(static_cast<uint32_t>(wanted + 3.5 * std::sqrt(wanted) + 4)
             << 16) {}

  bool full() const { return size_ == kLanes; }

  // Gives the row a lane, unless it has too many contenders.
  template <typename Id>
  [[gnu::target("avx512f,avx512dq")]] void Add(Span<const Id> neighbors,
                                               Key key, uint32_t begin,
                                               Span<uint32_t> winners,
                                               Lookahead<Id>& ahead) {
    Lane& lane = lanes_[size_];
    Halves16 places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Halves16 top_halves = places * 2 + 1;
    int count = 0;
    for (int64_t at = 0; at < neighbors.size(); at += kLanes) {
      if (count > kMostContenders - kLanes) return;
      ahead.Advance();
      const __mmask16 present = FirstLanes(neighbors.size() - at);
      Words8 bits[2];
      for (int half = 0; half < 2; ++half) {
        bits[half] = Words8{} + key.bits();
        Key::Mix(bits[half],
                 Load(present >> 8 * half, &neighbors[at] + 8 * half));
      }
      const __m512i ranks = _mm512_permutex2var_epi32(
          __m512i(bits[0]), __m512i(top_halves), __m512i(bits[1]));
      const __mmask16 kept = present & Contends({Halves16(ranks), places});
      _mm512_storeu_si512(lane.ranks + count,
                          _mm512_maskz_compress_epi32(kept, ranks));
      _mm512_storeu_si512(lane.places + count,
                          _mm512_maskz_compress_epi32(kept, __m512i(places)));
      count += std::popcount(kept);
      places += kLanes;
    }
    lane.count = count;
    lane.last = static_cast<uint32_t>(neighbors.size() - 1);
    lane.begin = begin;
    lane.winners = winners;
    ++size_;
  }

  // Writes the winners of the rows that were added, where it is sure of them.
  [[gnu::target("avx512f")]] void Run() {
    int steps = 0;  // One past the longest list, to check the edges after it.
    for (int i = 0; i < size_; ++i)
      steps = std::max(steps, lanes_[i].count + 1);
    uint32_t sure = FirstLanes(size_);
    Halves16 ranks[kLanes], places[kLanes], closest = ~Halves16{};
    for (int step = 0; step < steps; ++step) {
      if (step % kLanes == 0) LoadSteps(step, ranks, places);
      const Entries next{ranks[step % kLanes], places[step % kLanes]};
      for (int i = 0; i < std::min(step, wanted_); ++i) {
        const Halves16 difference = heap_[i].ranks ^ next.ranks;
        closest = difference < closest ? difference : closest;
      }
      if (step >= wanted_) {
        // If the worst winner contends here, it beat all that were left out.
        sure &= Contends({heap_[0].ranks, next.places});
        Sift(0, next);
        continue;
      }
      heap_[step] = next;
      for (int at = step + 1 == wanted_ ? wanted_ / 2 : 0; at-- > 0;) {
        Sift(at, heap_[at]);
      }
    }
    sure &= Above(closest, Halves16{});  // Only tickets can break a tie.
    for (; sure != 0; sure &= sure - 1) {
      const int i = std::countr_zero(sure);
      for (int at = 0; at < wanted_; ++at) {
        lanes_[i].winners[at] = lanes_[i].begin + heap_[at].places[i];
      }
    }
    size_ = 0;
  }

 private:
  struct Lane {
    uint32_t ranks[kMostContenders + kLanes], places[kMostContenders + kLanes];
    int count = 0;
    uint32_t last = 0, begin = 0;
    Span<uint32_t> winners;
  };

  [[gnu::target("avx512f")]] static Words8 Load(__mmask8 present,
                                                const int64_t* ids) {
    return Words8(_mm512_maskz_loadu_epi64(present, ids));
  }
  [[gnu::target("avx512f,avx512vl")]] static Words8 Load(__mmask8 present,
                                                         const int32_t* ids) {
    return Words8(_mm512_maskz_cvtepi32_epi64(
        0xFF, _mm256_maskz_loadu_epi32(present, ids)));
  }

  // The later the place, the better the rank must be.
  [[gnu::target("avx512f")]] __mmask16 Contends(Entries edges) const {
    return Above(Halves16{} + bar_, (edges.ranks >> 16) * edges.places);
  }

  // A list that has ended goes on with edges that cannot enter.
  [[gnu::target("avx512f")]] void LoadSteps(int first, Halves16* ranks,
                                            Halves16* places) const {
    for (int i = 0; i < kLanes; ++i) {
      const Lane& lane = lanes_[i];
      const __mmask16 present = FirstLanes(lane.count - first);
      ranks[i] = Halves16(_mm512_mask_loadu_epi32(__m512i(~Halves16{}), present,
                                                  lane.ranks + first));
      places[i] = Halves16(_mm512_mask_loadu_epi32(
          __m512i(Halves16{} + lane.last), present, lane.places + first));
    }
    Transpose<kLanes>(ranks);
    Transpose<kLanes>(places);
  }

  // SiftDown in every lane. An entry that is worse than all changes nothing.
  [[gnu::target("avx512f")]] void Sift(int start, const Entries entry) {
    __mmask16 arrives[2 * kMostWinners + 1];
    arrives[start] = ~Above(entry.ranks, heap_[start].ranks);
    for (int first = start, width = 1; first < wanted_;
         first = 2 * first + 1, width *= 2) {
      for (int at = first; at < std::min(first + width, wanted_); ++at) {
        Entries own = Choose(heap_[at], arrives[at], entry);
        if (const int left = 2 * at + 1; left < wanted_) {
          const Entries& right = heap_[std::min(left + 1, wanted_ - 1)];
          const __mmask16 goes_right = Above(right.ranks, heap_[left].ranks);
          const Entries worse = Choose(heap_[left], goes_right, right);
          const __mmask16 passes =
              arrives[at] & Above(worse.ranks, entry.ranks);
          own = Choose(own, passes, worse);
          arrives[left] = passes & ~goes_right;
          arrives[left + 1] = passes & goes_right;
        }
        heap_[at] = own;
      }
    }
  }

  [[gnu::target("avx512f")]] static Entries Choose(const Entries& old,
                                                   __mmask16 where,
                                                   const Entries& other) {
    return {Put(old.ranks, where, other.ranks),
            Put(old.places, where, other.places)};
  }

  Entries heap_[kMostWinners];
  Lane lanes_[kLanes];
  int wanted_, size_ = 0;
  uint32_t bar_;
};

template <typename Id>
[[gnu::target("avx512f,avx512dq,avx512vl"), gnu::flatten]] void RunAll(
    const HopView view, Span<const Id> indices, RowChunk chunk,
    Span<uint32_t> winners) {
  Races races(static_cast<int>(view.fanout()));
  Lookahead<Id> ahead(indices, chunk.rows);
  for (int64_t i = 0; i < chunk.rows.size(); ++i) {
    ahead.Advance();  // A row seldom starts where a line does.
    const Row& row = chunk.rows[i];
    const auto own = winners.subspan(i * view.fanout(), view.fanout());
    own[0] = kUndecided;
    if (row.takes_all || row.excludes || row.eligible > kMostEdges) continue;
    PollFor(row.eligible);
    races.Add(indices.subspan(row.first + row.begin, row.eligible),
              view.KeyOf(chunk.codes[i]), row.begin, own, ahead);
    if (races.full()) races.Run();
  }
  races.Run();
}
#endif

}  // namespace

bool HasLaborRows(const HopView& view) {
  const PickRule options = view.rule_options();
  return kRuleFacts[view.rule()].name == LaborRule::kName && !options.replace &&
         view.rows().sums.empty() && view.rows().in_stored_order() &&
         view.fanout() > 0 && view.fanout() <= kMostWinners && HasAvx512();
}

void RunLaborRaces([[maybe_unused]] const HopView& view,
                   [[maybe_unused]] RowChunk chunk,
                   [[maybe_unused]] Span<uint32_t> winners) {
#ifdef __x86_64__
  view.rows().indices.Dispatch([&]<typename Id>(Span<Id> indices) {
    RunAll<Id>(view, indices, chunk, winners);
  });
#endif
}

}  // namespace graph::detail
