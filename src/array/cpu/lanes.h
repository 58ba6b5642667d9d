// The steps of ReduceRows on 1, 8 and 16 neighbouring floats. They take
// references, since code of another instruction set may not pass a vector.
// `Numbers` is one of the ways in vectors.h to load eight floats.
#pragma once

#include <cstring>
#include <optional>

#include "array/reducing.h"

#ifdef __x86_64__
#include "array/cpu/vectors.h"
#endif

namespace graph::detail {

struct ScalarLanes {
  using Vector = float;
  static constexpr int kCount = 1;
  static constexpr int kTotals = 8;  ///< Vectors to keep in registers.

  static void Fill(Vector& total, float value) { total = value; }
  static void Load(Vector& total, const float* from) { total = *from; }
  static void Store(const Vector& total, float* to) { *to = total; }
  template <bool kMax>
  void Take(Vector& total, const std::byte* row, int64_t col) const {
    float value = 0;
    if (encoding) {
      value = Decode(*encoding, reinterpret_cast<const uint8_t*>(row), col);
    } else {
      std::memcpy(&value, row + col * 4, sizeof(value));
    }
    total = kMax ? Larger(total, value) : total + value;
  }
  static void Settle(const Vector& total, float divisor, float* out) {
    *out = Settled(total, divisor);
  }
  static void Stream(const float* from, float* to) { *to = *from; }

  std::optional<Encoding> encoding;
};

#ifdef __x86_64__
template <typename Numbers>
struct Avx2Lanes {
  using Vector = __m256;
  static constexpr int kCount = 8;
  static constexpr int kTotals = 8;

  [[gnu::target("avx2")]] static void Fill(Vector& total, float value) {
    total = _mm256_set1_ps(value);
  }
  [[gnu::target("avx2")]] static void Load(Vector& total, const float* from) {
    total = _mm256_loadu_ps(from);
  }
  [[gnu::target("avx2")]] static void Store(const Vector& total, float* to) {
    _mm256_storeu_ps(to, total);
  }
  template <bool kMax>
  [[gnu::target("avx2,f16c")]] void Take(Vector& total, const std::byte* row,
                                         int64_t col) const {
    const auto value = __m256(Numbers::Load(row + col * (Numbers::kBytes / 8)));
    // The instruction keeps a NaN total, and a mask of ones is a NaN.
    total = kMax ? _mm256_or_ps(_mm256_max_ps(value, total), IsNan(value))
                 : total + value;
  }
  [[gnu::target("avx2")]] static void Settle(const Vector& total, float divisor,
                                             float* out) {
    const __m256 value = total / divisor + 0.0F;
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
  using Vector = __m512;
  static constexpr int kCount = 16;
  static constexpr int kTotals = 4;

  [[gnu::target("avx512f")]] static void Fill(Vector& total, float value) {
    total = _mm512_set1_ps(value);
  }
  [[gnu::target("avx512f")]] static void Load(Vector& total,
                                              const float* from) {
    total = _mm512_loadu_ps(from);
  }
  [[gnu::target("avx512f")]] static void Store(const Vector& total, float* to) {
    _mm512_storeu_ps(to, total);
  }
  template <bool kMax>
  [[gnu::target("avx512f,f16c")]] void Take(Vector& total, const std::byte* row,
                                            int64_t col) const {
    const __m512 value = Widen(row + col * (Numbers::kBytes / 8));
    total = kMax ? _mm512_mask_max_ps(value, IsNumber(value), value, total)
                 : total + value;
  }
  [[gnu::target("avx512f")]] static void Settle(const Vector& total,
                                                float divisor, float* out) {
    const __m512 value = total / divisor + 0.0F;
    const __m512 nan = _mm512_set1_ps(FloatOfBits(kCanonicalNan));
    _mm512_storeu_ps(out, _mm512_mask_blend_ps(IsNumber(value), nan, value));
  }
  [[gnu::target("avx512f")]] static void Stream(const float* from, float* to) {
    _mm512_stream_ps(to, _mm512_loadu_ps(from));
  }

 private:
  [[gnu::target("avx512f,f16c")]] static __m512 Widen(const std::byte* from) {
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
