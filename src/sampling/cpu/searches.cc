#include "sampling/cpu/searches.h"

#include <utility>

#include "runtime/prefetch.h"
#include "runtime/processor.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace graph::detail {
namespace {

using Range = Searches::Range;
constexpr int64_t kLine = Searches::kLine, kWindow = 2 * kLine;
constexpr int kGuessedRounds = 3;

// Each of these looks at the range's entries in the window from `start`, and
// returns the place after those that are at most `target`.
struct PlainWindow {
  static int64_t Find(Span<const uint64_t> index, Range range, int64_t start,
                      uint64_t target) {
    const int64_t last = std::min(range.high, start + kWindow - 1);
    int64_t at = std::max(range.low, start);
    for (const int64_t step : {8, 4, 2, 1, 1}) {
      const bool before = index[std::min(at + step - 1, last)] <= target;
      at += step & -static_cast<int64_t>(before);
    }
    return std::min(at, last + 1);
  }
};

#ifdef __x86_64__
struct Avx512Window {
  [[gnu::target("avx512f,avx512bw,bmi2")]] static int64_t Find(
      Span<const uint64_t> index, Range range, int64_t start, uint64_t target) {
    const __m512i targets = _mm512_set1_epi64(static_cast<int64_t>(target));
    const int64_t length = std::min(range.high + 1 - start, kWindow);
    const uint32_t present = _bzhi_u32(~0U, length);
    const uint64_t* entries = &index[start];
    const __m512i low = _mm512_maskz_loadu_epi64(present, entries);
    const __m512i high =
        _mm512_maskz_loadu_epi64(present >> kLine, entries + kLine);
    const uint32_t above =
        _mm512_kunpackb(_mm512_cmpgt_epu64_mask(high, targets),
                        _mm512_cmpgt_epu64_mask(low, targets));
    const int64_t skipped = std::max<int64_t>(range.low - start, 0);
    return start + __builtin_ctz((above | ~present) & ~0U << skipped);
  }
};

template <typename Work>
[[gnu::target("avx512f,avx512dq,avx512bw,bmi2"), gnu::flatten]] void WithAvx512(
    Work work) {
  work();
}
#endif

// Whether the window from `start` has only told on which side to go on.
bool Missed(Range range, int64_t start, int64_t found) {
  return ((found == start) & (start > range.low)) | (found == start + kWindow);
}

[[gnu::always_inline]] inline void PrefetchWindow(Span<const uint64_t> index,
                                                  int64_t start) {
  PrefetchFar(&index[start]);
  PrefetchFar(&index[start] + kLine);
}

}  // namespace

Searches::Searches(StreamContext& ctx, Span<const uint64_t> index, int64_t most,
                   int64_t each)
    : index_(index),
      ranges_(ctx, "ranges", most),
      targets_(ctx, "targets", most * each),
      places_(ctx, "places", most * each),
      unfinished_(ctx, "searches", most * each),
      each_(each) {}

// A round returns how many searches are left. Whether one is over is a coin
// toss, so nothing branches on it.
template <typename Window>
int64_t Searches::FirstRound() {
  constexpr int64_t kAhead = 96;
  const auto index = index_;
  const int64_t each = each_, count = size_ * each;
  const auto targets = targets_.span();
  const auto places = places_.span();
  const auto unfinished = unfinished_.span();
  for (int64_t i = 0; i < std::min(kAhead, count); ++i) {
    PrefetchWindow(index, places[i]);
  }
  int64_t kept = 0, search = 0;
  for (const Range range : ranges_.span().subspan(0, size_)) {
    for (const int64_t end = search + each; search < end; ++search) {
      if (search + kAhead < count) {
        PrefetchWindow(index, places[search + kAhead]);
      }
      const int64_t start = places[search];
      const int64_t found = Window::Find(index, range, start, targets[search]);
      places[search] = found;
      unfinished[kept].search = search;
      unfinished[kept].rose = found > start;
      kept += Missed(range, start, found);
    }
  }
  for (Unfinished& one : unfinished.subspan(0, kept)) {
    one.range = ranges_.span()[one.search / static_cast<uint32_t>(each)];
  }
  return kept;
}

// Narrows the ranges of the searches that missed, and looks again.
template <typename Window>
int64_t Searches::LaterRound(int64_t count, bool bisects) {
  const auto index = index_;
  const auto targets = targets_.span();
  const auto places = places_.span();
  const auto unfinished = unfinished_.span();
  for (auto& [range, search, rose] : unfinished.subspan(0, count)) {
    const int64_t found = places[search];
    const auto up = -static_cast<int64_t>(rose);
    range.floor += (index[found + up] - range.floor) & up;
    range.low += (found - range.low) & up;
    range.high += (found - range.high) & ~up;
    places[search] =
        WindowAround(range, bisects ? (range.low + range.high) / 2
                                    : Guess(range, targets[search]));
    PrefetchWindow(index, places[search]);
  }
  int64_t kept = 0;
  for (const auto [range, search, rose] : unfinished.subspan(0, count)) {
    const int64_t start = places[search];
    const int64_t found = Window::Find(index, range, start, targets[search]);
    places[search] = found;
    unfinished[kept] = {range, search, found > start};
    kept += Missed(range, start, found);
  }
  return kept;
}

template <typename Window>
void Searches::RunWith() {
  int64_t left = FirstRound<Window>();
  for (int round = 1; left > 0; ++round) {
    left = LaterRound<Window>(left, round >= kGuessedRounds);
  }
}

Span<const int64_t> Searches::Run() {
#ifdef __x86_64__
  if (HasAvx512()) WithAvx512([&] { RunWith<Avx512Window>(); });
#endif
  if (!HasAvx512()) RunWith<PlainWindow>();
  return places_.span().subspan(0, std::exchange(size_, 0) * each_);
}

}  // namespace graph::detail
