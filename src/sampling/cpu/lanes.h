// Vectors with a row in each lane, for x86-64.
#pragma once

#include <immintrin.h>

#include <cstdint>

namespace graph::detail {

using Words4 = uint64_t __attribute__((vector_size(32), may_alias));
using Halves8 = uint32_t __attribute__((vector_size(32), may_alias));
using Words8 = uint64_t __attribute__((vector_size(64), may_alias));
using Halves16 = uint32_t __attribute__((vector_size(64), may_alias));

/// Turns `kCount` vectors into the `kCount` items of each lane in turn.
template <int kCount>
[[gnu::target("avx512f")]] void Transpose(Halves16* vectors) {
  const Halves16 low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  for (int step = 1; step < kCount; step *= 2) {
    Halves16 mixed[kCount];
    for (int i = 0; i < kCount / 2; ++i) {
      const auto a = __m512i(vectors[i]), b = __m512i(vectors[i + kCount / 2]);
      mixed[2 * i] = Halves16(_mm512_permutex2var_epi32(a, __m512i(low), b));
      mixed[2 * i + 1] =
          Halves16(_mm512_permutex2var_epi32(a, __m512i(low + 8), b));
    }
    for (int i = 0; i < kCount; ++i) vectors[i] = mixed[i];
  }
}

}  // namespace graph::detail
