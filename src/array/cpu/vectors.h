// Ways to make 32 bytes of output from `kBytes` of a table, with AVX2.
#pragma once

#include <immintrin.h>

#include "array/encodings.h"

namespace graph::detail {

struct CopiedVector {
  static constexpr int64_t kBytes = sizeof(__m256i);

  [[gnu::target("avx2")]] static __m256i Load(const std::byte* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  }
};

/// Decode for eight numbers.
template <Encoding kEncoding>
struct WidenedVector {
  static constexpr int64_t kBytes = 8 * BytesOf(kEncoding);

  [[gnu::target("avx2,f16c")]] static __m256i Load(const std::byte* from) {
    const auto* numbers = reinterpret_cast<const __m128i*>(from);
    const __m128i bits =
        kBytes == 8 ? _mm_loadl_epi64(numbers) : _mm_loadu_si128(numbers);
    switch (kEncoding) {
      case Encoding::kFloat16:
        return __m256i(_mm256_cvtph_ps(bits));
      case Encoding::kBFloat16:
        return _mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16);
      case Encoding::kFloat8E5M2:
        return __m256i(_mm256_cvtph_ps(_mm_unpacklo_epi8(__m128i{}, bits)));
      case Encoding::kFloat8E4M3: {
        // Only NaN carries into the top bit of the exponent.
        const __m128i top = _mm_set1_epi16(0x4000);
        const __m128i half = _mm_slli_epi16(_mm_cvtepi8_epi16(bits), 7) & ~top;
        const __m128i nan = _mm_add_epi16(half, _mm_set1_epi16(0x80)) & top;
        return __m256i(_mm256_cvtph_ps(half | nan) * 256);
      }
      case Encoding::kInt8:
        return __m256i(_mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bits)));
      default:
        return __m256i(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bits)));
    }
  }
};

/// Calls `function` with the WidenedVector of `encoding`.
template <typename Function>
void DispatchWidened(Encoding encoding, Function function) {
  using enum Encoding;
  switch (encoding) {
    case kFloat16:
      return function(WidenedVector<kFloat16>{});
    case kBFloat16:
      return function(WidenedVector<kBFloat16>{});
    case kFloat8E4M3:
      return function(WidenedVector<kFloat8E4M3>{});
    case kFloat8E5M2:
      return function(WidenedVector<kFloat8E5M2>{});
    case kInt8:
      return function(WidenedVector<kInt8>{});
    default:
      return function(WidenedVector<kUInt8>{});
  }
}

}  // namespace graph::detail
