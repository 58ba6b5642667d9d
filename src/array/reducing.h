// The arithmetic of ReduceRows on one number, which vectors must match.
#pragma once

#include "array/encodings.h"

namespace graph::detail {

constexpr uint32_t kCanonicalNan = 0x7FC00000;

/// The total of a segment of `count` rows before its first row.
GRAPH_HOST_DEVICE inline float FirstTotal(Reduction reduction, int64_t count) {
  constexpr uint32_t kMinusInfinity = 0xFF800000;
  return FloatOfBits(reduction == Reduction::kMax && count > 0 ? kMinusInfinity
                                                               : 0);
}

/// The larger of the two, or NaN if either is.
GRAPH_HOST_DEVICE inline float Larger(float total, float value) {
  return value > total || value != value ? value : total;
}

GRAPH_HOST_DEVICE inline float Divisor(Reduction reduction, int64_t count) {
  return reduction == Reduction::kMean && count > 0 ? static_cast<float>(count)
                                                    : 1.0F;
}

/// Devices differ in the bits of a NaN, and adding zero turns -0 into +0.
GRAPH_HOST_DEVICE inline float Settled(float total, float divisor) {
  const float value = total / divisor + 0.0F;
  return value != value ? FloatOfBits(kCanonicalNan) : value;
}

}  // namespace graph::detail
