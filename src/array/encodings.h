// The exact value of a narrow number. NaNs come out as F16C makes them, so
// that every device and instruction set gives the same bits.
#pragma once

#include <cstring>

#include "graph/rows.h"
#include "runtime/check.h"

namespace graph::detail {

GRAPH_HOST_DEVICE constexpr int64_t BytesOf(Encoding encoding) {
  return encoding == Encoding::kFloat16 || encoding == Encoding::kBFloat16 ? 2
                                                                           : 1;
}

GRAPH_HOST_DEVICE inline float FloatOfBits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

/// A float16 times 2^`scale`.
GRAPH_HOST_DEVICE inline float FloatOfHalf(uint32_t half, uint32_t scale = 0) {
  const uint32_t sign = (half & 0x8000) << 16;
  const uint32_t rest = half & 0x7FFF;
  if (rest >= 0x7C00) {
    const uint32_t quiet = rest > 0x7C00 ? 0x400000 : 0;
    return FloatOfBits(sign | 0x7F800000 | quiet | rest << 13);
  }
  if (rest < 0x400) {  // Subnormal: a multiple of 2^-24.
    return static_cast<float>(rest) *
           FloatOfBits(sign | (127 - 24 + scale) << 23);
  }
  return FloatOfBits(sign | ((rest << 13) + ((127 - 15 + scale) << 23)));
}

/// Number `i` of those that start at `numbers`, which need not be aligned.
GRAPH_HOST_DEVICE inline float Decode(Encoding encoding, const uint8_t* numbers,
                                      int64_t i) {
  const uint32_t bits = BytesOf(encoding) == 1
                            ? numbers[i]
                            : numbers[2 * i] | numbers[2 * i + 1] << 8;
  switch (encoding) {
    case Encoding::kFloat16:
      return FloatOfHalf(bits);
    case Encoding::kBFloat16:
      return FloatOfBits(bits << 16);
    case Encoding::kFloat8E5M2:
      return FloatOfHalf(bits << 8);
    case Encoding::kFloat8E4M3: {
      // A float16 whose exponent lacks its top bit, which only NaN gets.
      const uint32_t nan = (bits & 0x7F) == 0x7F ? 0x4000 : 0;
      return FloatOfHalf((bits & 0x80) << 8 | nan | (bits & 0x7F) << 7, 8);
    }
    case Encoding::kInt8:
      return static_cast<int8_t>(bits);
    default:
      return static_cast<float>(bits);
  }
}

}  // namespace graph::detail
