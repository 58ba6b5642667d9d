// The steps of ReduceRows on 1, 8 and 16 neighbouring floats. They take
// addresses, since a vector may not be passed to code of another instruction
// set. `Numbers` is one of the ways in vectors.h to load eight floats.
#pragma once

#include <cstring>
#include <optional>

#include "array/reducing.h"

#ifdef __x86_64__
#include "array/cpu/vectors.h"
#endif

namespace graph::detail {

struct ScalarLanes {
  static constexpr int64_t kCount = 1;

  static void Fill(float* totals, float value) { *totals = value; }
  template <bool kMax>
  void Take(float* totals, const std::byte* row, int64_t col) const {
    float value = 0;
    if (encoding) {
      value = Decode(*encoding, reinterpret_cast<const uint8_t*>(row), col);
    } else {
      std::memcpy(&value, row + col * 4, sizeof(value));
    }
    *totals = kMax ? Larger(*totals, value) : *totals + value;
  }
  static void Settle(const float* totals, float divisor, float* out) {
    *out = Settled(*totals, divisor);
  }
  static void Stream(const float* from, float* to) { *to = *from; }

  std::optional<Encoding> encoding;
};

#ifdef __x86_64__
template <typename Numbers>
struct Avx2Lanes {
  static constexpr int64_t kCount = 8;

  [[gnu::target("avx2")]] static void Fill(float* totals, float value) {
    _mm256_storeu_ps(totals, _mm256_set1_ps(value));
  }
  template <bool kMax>
  [[gnu::target("avx2,f16c")]] void Take(float* totals, const std::byte* row,
                                         int64_t col) const {
    const auto value = __m256(Numbers::Load(row + col * (Numbers::kBytes / 8)));
    const __m256 total = _mm256_loadu_ps(totals);
    // The instruction keeps a NaN total, and a mask of ones is a NaN.
    _mm256_storeu_ps(
        totals, kMax ? _mm256_or_ps(_mm256_max_ps(value, total), IsNan(value))
                     : total + value);
  }
  [[gnu::target("avx2")]] static void Settle(const float* totals, float divisor,
                                             float* out) {
    const __m256 value = _mm256_loadu_ps(totals) / divisor + 0.0F;
    const __m256 nan = _mm256_set1_ps(FloatOfBits(kCanonicalNan));
    _mm256_storeu_ps(out, _mm256_blendv_ps(value, nan, IsNan(value)));
  }
  [[gnu::target("avx2")]] static void Stream(const float* from, float* to) {
    _mm256_stream_ps(to, _mm256_loadu_ps(from));
  }

 private:
  [[gnu::target("avx2")]] static __m256 IsNan(__m256 value) {
    return _mm256_cmp_ps(value, value, _CMP_UNORD_Q);
  }
};

template <typename Numbers>
struct Avx512Lanes {
  static constexpr int64_t kCount = 16;

  [[gnu::target("avx512f")]] static void Fill(float* totals, float value) {
    _mm512_storeu_ps(totals, _mm512_set1_ps(value));
  }
  template <bool kMax>
  [[gnu::target("avx512f,f16c")]] void Take(float* totals, const std::byte* row,
                                            int64_t col) const {
    const __m512 value = Load(row + col * (Numbers::kBytes / 8));
    const __m512 total = _mm512_loadu_ps(totals);
    _mm512_storeu_ps(
        totals, kMax ? _mm512_mask_max_ps(value, IsNumber(value), value, total)
                     : total + value);
  }
  [[gnu::target("avx512f")]] static void Settle(const float* totals,
                                                float divisor, float* out) {
    const __m512 value = _mm512_loadu_ps(totals) / divisor + 0.0F;
    const __m512 nan = _mm512_set1_ps(FloatOfBits(kCanonicalNan));
    _mm512_storeu_ps(out, _mm512_mask_blend_ps(IsNumber(value), nan, value));
  }
  [[gnu::target("avx512f")]] static void Stream(const float* from, float* to) {
    _mm512_stream_ps(to, _mm512_loadu_ps(from));
  }

 private:
  [[gnu::target("avx512f,f16c")]] static __m512 Load(const std::byte* from) {
    if (std::is_same_v<Numbers, CopiedVector>) return _mm512_loadu_ps(from);
    const __m512d low = _mm512_castpd256_pd512(__m256d(Numbers::Load(from)));
    const auto high = __m256d(Numbers::Load(from + Numbers::kBytes));
    return __m512(_mm512_mask_broadcast_f64x4(low, 0xF0, high));
  }
  [[gnu::target("avx512f")]] static __mmask16 IsNumber(__m512 value) {
    return _mm512_cmp_ps_mask(value, value, _CMP_ORD_Q);
  }
};
#endif

}  // namespace graph::detail
