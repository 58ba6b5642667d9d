#include "sampling/cpu/uniform_rows.h"

#include <algorithm>
#include <cstring>

#include "runtime/prefetch.h"
#include "runtime/processor.h"
#include "sampling/rules/uniform.h"

#ifdef __x86_64__
#include "sampling/cpu/lanes.h"
#endif

namespace graph::detail {
namespace {

constexpr int64_t kLanes = 16;
constexpr int64_t kIdsPerLine = 8;
constexpr uint32_t kMostSlots = UniformRule::kMostForFloyd;
static_assert(kMostSlots % 8 == 0 && kMostSlots <= 64);

// A row in each lane, as `size` edges from `start`. One with no more than the
// fan-out takes them in order, as if each of its draws collided.
struct alignas(64) Lanes {
  uint64_t keys[kLanes];
  uint32_t sizes[kLanes];
  int64_t starts[kLanes];
  uint32_t fanout;
  int64_t first_local;
  bool has_avx512;

  uint32_t count(int lane) const { return std::min(sizes[lane], fanout); }
};

#ifdef __x86_64__
// With(slot).Below(limit) for each key. A word has its limit in its low half,
// and gets its draw in the high one.
[[gnu::target("avx2")]] Words4 DrawBelow(Words4 keys, uint64_t slot,
                                         Words4 limits) {
  Key::Mix(keys, slot);
  const auto low = _mm256_mul_epu32(__m256i(keys), __m256i(limits));
  const auto high = _mm256_mul_epu32(__m256i(keys >> 32), __m256i(limits));
  return Words4(high) + (Words4(low) >> 32);
}

[[gnu::target("avx512f,avx512dq")]] Words8 DrawBelow(Words8 keys, uint64_t slot,
                                                     Words8 limits) {
  Key::Mix(keys, slot);
  const auto low = _mm512_maskz_mul_epu32(0xFF, __m512i(keys), __m512i(limits));
  const auto high =
      _mm512_maskz_mul_epu32(0xFF, __m512i(keys >> 32), __m512i(limits));
  return Words8(high) + (Words8(low) >> 32);
}

// In each group of four slots, vector `i` gets the four picks of lane `i` as
// its first half, and those of lane `i + 4` as its second.
[[gnu::target("avx2")]] void TransposeFours(Halves8* picks, uint32_t slots) {
  auto* v = reinterpret_cast<__m256i*>(picks);
  for (uint32_t slot = 0; slot < slots; slot += 4, v += 4) {
    const __m256i a = _mm256_unpacklo_epi32(v[0], v[1]);
    const __m256i b = _mm256_unpacklo_epi32(v[2], v[3]);
    const __m256i c = _mm256_unpackhi_epi32(v[0], v[1]);
    const __m256i d = _mm256_unpackhi_epi32(v[2], v[3]);
    v[0] = _mm256_unpacklo_epi64(a, b);
    v[1] = _mm256_unpackhi_epi64(a, b);
    v[2] = _mm256_unpacklo_epi64(c, d);
    v[3] = _mm256_unpackhi_epi64(c, d);
  }
}

[[gnu::target("avx2")]] void StoreFour(Span<int64_t> column, int64_t at,
                                       __m256i four) {
  std::memcpy(column.subspan(at, 4).data(), &four, sizeof(four));
}

// Where there is room, every row writes as many fours as the longest, so that
// no branch depends on its size; the next row overwrites the excess.
[[gnu::target("avx2")]] int64_t PickLanesAvx2(const Lanes& lanes, uint32_t most,
                                              const EdgeColumns out) {
  const uint32_t slots = (most + 3) & ~3U;
  int64_t made = 0;
  for (int first = 0; first < kLanes; first += 8) {
    const uint64_t* keys = lanes.keys + first;
    const Words4 even = {keys[0], keys[2], keys[4], keys[6]};
    const Words4 odd = {keys[1], keys[3], keys[5], keys[7]};
    const auto sizes = *reinterpret_cast<const Halves8*>(lanes.sizes + first);
    const auto takes_all = Halves8(sizes <= most);
    Halves8 picks[kMostSlots];
    Halves8 newest = (sizes - most) & ~takes_all;
    for (uint32_t slot = 0; slot < most; ++slot, newest += 1) {
      const auto limits = Words4(newest + 1);
      const auto drawn = Halves8(_mm256_blend_epi32(
          __m256i(DrawBelow(even, slot, limits) >> 32),
          __m256i(DrawBelow(odd, slot, limits >> 32)), 0b10101010));
      Halves8 taken = takes_all;
      for (uint32_t i = 0; i < slot; ++i) taken |= Halves8(picks[i] == drawn);
      picks[slot] = (newest & taken) | (drawn & ~taken);
    }
    const bool has_room = made + int64_t{8} * slots <= out.ids.size();
    if (has_room) {
      for (uint32_t slot = most; slot < slots; ++slot) picks[slot] = Halves8{};
      TransposeFours(picks, slots);
    }
#pragma GCC unroll 8
    for (int lane = 0; lane < 8; ++lane) {
      const int64_t start = lanes.starts[first + lane];
      const int64_t count = lanes.count(first + lane);
      const int64_t local = lanes.first_local + first + lane;
      if (has_room) {
        for (uint32_t slot = 0; slot < slots; slot += 4) {
          const auto* halves =
              reinterpret_cast<const __m128i*>(&picks[slot + lane % 4]);
          StoreFour(out.ids, made + slot,
                    _mm256_cvtepu32_epi64(halves[lane / 4]) + start);
          StoreFour(out.rows, made + slot, _mm256_set1_epi64x(local));
        }
      } else {
        for (int64_t slot = 0; slot < count; ++slot) {
          out.ids[made + slot] = start + picks[slot][lane];
          out.rows[made + slot] = local;
        }
      }
      made += count;
    }
  }
  return made;
}

[[gnu::target("avx512f,avx512dq,bmi2"), gnu::flatten]] int64_t PickLanesAvx512(
    const Lanes& lanes, uint32_t most, const EdgeColumns out) {
  const auto* keys = reinterpret_cast<const __m512i*>(lanes.keys);
  const Words8 evens = {0, 2, 4, 6, 8, 10, 12, 14};
  const auto even =
      Words8(_mm512_permutex2var_epi64(keys[0], __m512i(evens), keys[1]));
  const auto odd =
      Words8(_mm512_permutex2var_epi64(keys[0], __m512i(evens + 1), keys[1]));
  const auto sizes = *reinterpret_cast<const Halves16*>(lanes.sizes);
  const __mmask16 draws =
      _mm512_cmpgt_epu32_mask(__m512i(sizes), __m512i(Halves16{} + most));
  Halves16 picks[kMostSlots];
  auto newest = Halves16(_mm512_maskz_mov_epi32(draws, __m512i(sizes - most)));
  uint32_t slot = 0;
  for (; slot < most && draws != 0; ++slot, newest += 1) {
    const auto limits = Words8(newest + 1);
    const __m512i drawn = _mm512_mask_blend_epi32(
        0xAAAA, __m512i(DrawBelow(even, slot, limits) >> 32),
        __m512i(DrawBelow(odd, slot, limits >> 32)));
    __mmask16 free = draws;
    for (uint32_t i = 0; i < slot; ++i) {
      free = _mm512_mask_cmpneq_epi32_mask(free, __m512i(picks[i]), drawn);
    }
    picks[slot] =
        Halves16(_mm512_mask_blend_epi32(free, __m512i(newest), drawn));
  }
  for (; slot < most || slot % 8 != 0; ++slot) picks[slot] = Halves16{} + slot;

  int64_t made = 0;
  for (uint32_t first = 0; first < most; first += 8) {
    Transpose<8>(picks + first);
    const auto* by_lane = reinterpret_cast<const __m256i*>(picks + first);
    made = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      const uint32_t count = lanes.count(lane);
      const auto wanted =
          static_cast<__mmask8>(_bzhi_u64(~0ULL, count) >> first);
      const int64_t at = made + std::min(first, count);
      const __m512i offsets = _mm512_maskz_cvtepu32_epi64(0xFF, by_lane[lane]);
      _mm512_mask_storeu_epi64(out.ids.data() + at, wanted,
                               offsets + lanes.starts[lane]);
      _mm512_mask_storeu_epi64(out.rows.data() + at, wanted,
                               _mm512_set1_epi64(lanes.first_local + lane));
      made += count;
    }
  }
  return made;
}
#endif

// Draws `most` slots, which are enough for every lane. Returns the number of
// picks.
int64_t PickLanes([[maybe_unused]] const Lanes& lanes,
                  [[maybe_unused]] uint32_t most,
                  [[maybe_unused]] const EdgeColumns& out) {
#ifdef __x86_64__
  return lanes.has_avx512 ? PickLanesAvx512(lanes, most, out)
                          : PickLanesAvx2(lanes, most, out);
#else
  Fail<std::logic_error>("uniform rows need AVX2");
#endif
}

struct Window {
  int64_t start;
  uint32_t size;
};

Window WindowOf(const PlainRow& row) { return {row.first, row.degree}; }
Window WindowOf(const Row& row) {
  return {row.first + row.begin, row.eligible};
}

// Lanes know nothing of excluded edges, so their picks are ranks.
void SkipExcluded(const Rows& all, Span<const Row> rows, Span<int64_t> ids) {
  int64_t at = 0;
  for (const Row& row : rows) {
    for (int64_t& id : ids.subspan(at, row.excludes ? row.count : 0)) {
      id = row.first + all.OffsetOfRank(row, id - WindowOf(row).start);
    }
    at += row.count;
  }
}

template <typename AnyRow>
Progress PickInLanes(const HopView view, Span<const int64_t> codes,
                     Span<const AnyRow> rows, int64_t first_local,
                     int64_t enough, const EdgeColumns out) {
  Progress done{};
  Lanes lanes{};
  lanes.has_avx512 = HasAvx512();
  lanes.fanout = static_cast<uint32_t>(view.fanout());
  while (done.rows < rows.size() && done.picks < enough) {
    const int64_t count = std::min(kLanes, rows.size() - done.rows);
    uint32_t longest = 0;
    for (int64_t lane = 0; lane < count; ++lane) {
      const Window window = WindowOf(rows[done.rows + lane]);
      lanes.keys[lane] = view.KeyOf(codes[done.rows + lane]).bits();
      lanes.starts[lane] = window.start;
      lanes.sizes[lane] = window.size;
      longest = std::max(longest, window.size);
    }
    std::fill(lanes.sizes + count, lanes.sizes + kLanes, 0);
    lanes.first_local = first_local + done.rows;
    const auto room = out.subspan(done.picks, out.ids.size() - done.picks);
    const int64_t made =
        PickLanes(lanes, std::min(longest, lanes.fanout), room);
    // Memory is idle now, and busy when the neighbours are written.
    for (int64_t i = 0; i < made; i += kIdsPerLine) {
      __builtin_prefetch(&room.neighbors[i]);
      PrefetchOutput(&room.ids[i]);
      PrefetchOutput(&room.rows[i]);
    }
    done = {done.rows + count, done.picks + made};
  }
  return done;
}

}  // namespace

bool HasUniformRows(const HopView& view) {
  return view.uniform() && !view.quota().replace && !view.rows().has_zeros &&
         view.fanout() > 0 && view.fanout() <= kMostSlots && HasAvx2();
}

Progress PickUniform(const HopView& view, Span<const int64_t> codes,
                     Span<const PlainRow> rows, int64_t first_local,
                     int64_t enough, const EdgeColumns out) {
  return PickInLanes(view, codes, rows, first_local, enough, out);
}

Progress PickUniform(const HopView& view, Span<const int64_t> codes,
                     Span<const Row> rows, int64_t first_local, int64_t enough,
                     const EdgeColumns out) {
  const Progress done =
      PickInLanes(view, codes, rows, first_local, enough, out);
  if (!view.rows().excluded.empty()) {
    SkipExcluded(view.rows(), rows.subspan(0, done.rows), out.ids);
  }
  return done;
}

}  // namespace graph::detail
