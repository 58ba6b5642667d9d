#include "sampling/cpu/dense_set.h"

#include "runtime/prefetch.h"
#include "runtime/processor.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace graph::detail {
namespace {

constexpr int64_t kGroup = 8;

// A copy of the set's state, which can stay in registers. Whether a node is new
// is a coin toss, so nothing branches on it.
struct Numbering {
  Span<uint32_t> stamps;
  Span<int64_t> list;
  uint32_t base, next;

  void Each(Span<int64_t> codes) {
    for (int64_t& code : codes) {
      const int64_t node = code;
      const uint32_t entry = stamps[node];
      const uint32_t fresh = entry < base;
      const uint32_t stamp = entry ^ ((entry ^ next) & -fresh);
      stamps[node] = stamp;
      list[next - base] = node;
      next += fresh;
      code = stamp - base;
    }
  }

  template <auto kNumberGroup>
  [[gnu::always_inline]] void InGroups(Span<int64_t> codes) {
    constexpr int64_t kAhead = 320;
    const auto prefetch = [&](int64_t first, int64_t count) {
      for (const int64_t code : codes.subspan(first, count)) {
        __builtin_prefetch(&stamps[code]);
      }
    };
    const int64_t whole = codes.size() & -kGroup;
    prefetch(0, std::min(kAhead, whole));
    for (int64_t first = 0; first < whole; first += kGroup) {
      if (first + kAhead < whole) prefetch(first + kAhead, kGroup);
      PrefetchOutput(&list[next - base]);
      (this->*kNumberGroup)(codes.subspan(first, kGroup));
    }
    Each(codes.subspan(whole, codes.size() - whole));
  }

#ifdef __x86_64__
  [[gnu::target("avx512f,avx512cd,avx512vl")]] void AtOnce(
      Span<int64_t> group) {
    using Halves = uint32_t __attribute__((vector_size(32)));
    const __m512i nodes = _mm512_loadu_si512(group.data());
    const __m512i repeats = _mm512_conflict_epi64(nodes);
    if (_mm512_test_epi64_mask(repeats, repeats) != 0) return Each(group);
    const auto coming = __m256i(Halves{0, 1, 2, 3, 4, 5, 6, 7} + next);
    const __m256i entries =
        _mm512_mask_i64gather_epi32(coming, 0xFF, nodes, stamps.data(), 4);
    const __mmask8 fresh =
        _mm256_cmplt_epu32_mask(entries, __m256i(Halves{} + base));
    const __m256i stamped = _mm256_mask_expand_epi32(entries, fresh, coming);
    _mm512_i64scatter_epi32(stamps.data(), nodes, stamped, 4);
    _mm512_storeu_si512(list.subspan(next - base, kGroup).data(),
                        _mm512_maskz_compress_epi64(fresh, nodes));
    _mm512_storeu_si512(
        group.data(),
        _mm512_maskz_cvtepu32_epi64(0xFF, __m256i(Halves(stamped) - base)));
    next += __builtin_popcount(fresh);
  }
#endif
};

// Both return the next stamp.
uint32_t NumberEach(Numbering state, Span<int64_t> codes) {
  state.InGroups<&Numbering::Each>(codes);
  return state.next;
}

#ifdef __x86_64__
[[gnu::target("avx512f,avx512cd,avx512vl"), gnu::flatten]] uint32_t
NumberInVectors(Numbering state, Span<int64_t> codes) {
  state.InGroups<&Numbering::AtOnce>(codes);
  return state.next;
}
#else
constexpr auto NumberInVectors = NumberEach;
#endif

}  // namespace

// Gathering and scattering cost several times as much on some processors as on
// others, so vectors must prove that they pay.
void DenseSet::Relabel(StreamContext& ctx, Span<int64_t> codes) {
  constexpr int64_t kEnoughToTime = 2048;
  Reserve(ctx, codes.size());
  const Numbering state{stamps_.span(), list_, base_,
                        static_cast<uint32_t>(base_ + size_)};
  const bool timed = !trials_.over() && codes.size() >= kEnoughToTime;
  if (timed) trials_.Begin();
  const bool in_vectors = HasAvx512() && !trials_.second();
  size_ = (in_vectors ? NumberInVectors : NumberEach)(state, codes) - base_;
  if (timed) trials_.End(codes.size());
}

}  // namespace graph::detail
