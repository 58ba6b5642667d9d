#include "sampling/cpu/plain_rows.h"

#include <algorithm>

#include "runtime/prefetch.h"
#include "runtime/processor.h"
#include "sampling/rules/uniform.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace graph::detail {
namespace {

constexpr int64_t kLanes = 8;
constexpr int64_t kIdsPerLine = 8;

// By slot, then by row.
struct alignas(32) Offsets {
  uint32_t at[UniformRule::kMostForFloyd][kLanes];
};

#ifdef __x86_64__
using Words = uint64_t __attribute__((vector_size(32)));
using Lanes = uint32_t __attribute__((vector_size(32), may_alias));

// With(slot).Below(limit) for four keys. A word has its limit in its low half,
// and gets its draw in the high one.
[[gnu::target("avx2")]] Words DrawBelow(Words keys, uint64_t slot,
                                        Words limits) {
  Key::Mix(keys, slot);
  const auto low = _mm256_mul_epu32(__m256i(keys), __m256i(limits));
  const auto high = _mm256_mul_epu32(__m256i(keys >> 32), __m256i(limits));
  return Words(high) + (Words(low) >> 32);
}

// PickDistinct for eight rows. One with no more than `count` edges takes them
// in order, as if each of its draws collided.
[[gnu::target("avx2")]] void Draw(Key key, const int64_t* nodes,
                                  const PlainRow* rows, uint32_t count,
                                  Offsets& offsets) {
  Words even = Words{} + key.bits(), odd = even;
  Key::Mix(even, Words(__m256i{nodes[0], nodes[2], nodes[4], nodes[6]}));
  Key::Mix(odd, Words(__m256i{nodes[1], nodes[3], nodes[5], nodes[7]}));
  const Lanes degrees = {rows[0].degree, rows[1].degree, rows[2].degree,
                         rows[3].degree, rows[4].degree, rows[5].degree,
                         rows[6].degree, rows[7].degree};
  const auto takes_all = Lanes(degrees <= count);
  auto* picks = reinterpret_cast<Lanes*>(offsets.at);
  Lanes newest = (degrees - count) & ~takes_all;
  for (uint32_t slot = 0; slot < count; ++slot, newest += 1) {
    const auto limits = Words(newest + 1);
    const auto drawn = Lanes(_mm256_blend_epi32(
        __m256i(DrawBelow(even, slot, limits) >> 32),
        __m256i(DrawBelow(odd, slot, limits >> 32)), 0b10101010));
    Lanes taken = takes_all;
    for (uint32_t i = 0; i < slot; ++i) taken |= Lanes(picks[i] == drawn);
    picks[slot] = (newest & taken) | (drawn & ~taken);
  }
}
#else
void Draw(Key, const int64_t*, const PlainRow*, uint32_t, Offsets&) {
  Fail<std::logic_error>("plain rows need AVX2");
}
#endif

// Picks for eight rows, and returns the number of picks. Where there is room,
// every row writes as many as the longest, so that no branch depends on its
// degree; the next row overwrites the excess.
int64_t PickEight(Key key, uint32_t fanout, const int64_t* nodes,
                  const PlainRow* rows, int64_t first_local,
                  const EdgeColumns out) {
  uint32_t most = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    most = std::max(most, rows[lane].degree);
  }
  most = std::min(most, fanout);
  Offsets offsets;
  Draw(key, nodes, rows, most, offsets);
  const bool has_room = kLanes * most <= out.ids.size();
  int64_t made = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const int64_t first = rows[lane].first;
    const int64_t count = std::min(rows[lane].degree, fanout);
    for (int64_t slot = 0; slot < (has_room ? most : count); ++slot) {
      out.ids[made + slot] = first + offsets.at[slot][lane];
      out.rows[made + slot] = first_local + lane;
    }
    made += count;
  }
  // Memory is idle now, and busy when these are written.
  for (int64_t i = 0; i < made; i += kIdsPerLine) {
    __builtin_prefetch(&out.neighbors[i]);
  }
  return made;
}

// Sets `out`, which may be `positions`, to ids[positions].
void ReadIds(const Array& ids, Span<const int64_t> positions,
             Span<int64_t> out) {
  DispatchIds(ids, [=](auto from) {
    ForEachPrefetched(
        positions.size(), [=](int64_t i) { return &from[positions[i]]; },
        [=](int64_t i) { out[i] = from[positions[i]]; });
  });
}

}  // namespace

bool HasPlainRows(const HopView& view) {
  return view.plain() && view.fanout() > 0 &&
         view.fanout() <= UniformRule::kMostForFloyd && HasAvx2();
}

int64_t OpenPlainRows(const HopView& view, Span<const int64_t> frontier,
                      Span<PlainRow> opened) {
  const auto indptr = view.rows().indptr;
  const int64_t fanout = view.fanout();
  int64_t total = 0;
  ForEachPrefetched(
      frontier.size(),
      [&](int64_t i) {
        __builtin_prefetch(&indptr[frontier[i] + 1]);
        return &indptr[frontier[i]];
      },
      [&](int64_t i) {
        const int64_t first = indptr[frontier[i]];
        const int64_t degree = indptr[frontier[i] + 1] - first;
        opened[i] = {first, static_cast<uint32_t>(degree)};
        total += std::min(degree, fanout);
      });
  return total;
}

std::pair<int64_t, int64_t> PickPlainRows(const HopView& view,
                                          Span<const int64_t> frontier,
                                          int64_t first_local,
                                          Span<const PlainRow> opened,
                                          int64_t begin, int64_t enough,
                                          const EdgeColumns out) {
  const Key key = view.key();
  const auto fanout = static_cast<uint32_t>(view.fanout());
  int64_t last_nodes[kLanes] = {};
  PlainRow last_rows[kLanes] = {};
  int64_t made = 0;
  int64_t row = begin;
  while (row < opened.size() && made < enough) {
    const int64_t count = std::min(kLanes, opened.size() - row);
    const int64_t* nodes = frontier.subspan(row, count).data();
    const PlainRow* rows = opened.subspan(row, count).data();
    if (count < kLanes) {  // Empty rows make up the eight.
      std::copy_n(std::exchange(nodes, last_nodes), count, last_nodes);
      std::copy_n(std::exchange(rows, last_rows), count, last_rows);
    }
    made += PickEight(key, fanout, nodes, rows, first_local + row,
                      out.subspan(made, out.ids.size() - made));
    row += count;
  }
  return {row, made};
}

void ReadPlainNeighbors(const Csr& csr, const EdgeColumns picks) {
  ReadIds(csr.indices, picks.ids, picks.neighbors);
  if (csr.edge_ids) ReadIds(csr.edge_ids, picks.ids, picks.ids);
}

}  // namespace graph::detail
