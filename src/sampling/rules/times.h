#pragma once

#include <cstring>

#include "array/arrays.h"

namespace graph::detail {

/// From the bits of a double, an integer that orders as it does, with -0 equal
/// to 0.
GRAPH_HOST_DEVICE inline int64_t OrderedBits(int64_t bits) {
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

GRAPH_HOST_DEVICE inline int64_t BitsOfOrdered(int64_t time) {
  return time < 0 ? -time | INT64_MIN : time;
}

GRAPH_HOST_DEVICE inline int64_t OrderedTime(double time) {
  int64_t bits = 0;
  memcpy(&bits, &time, sizeof(bits));
  return OrderedBits(bits);
}

inline bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64;
}

/// A vector of times, read as ordered integers.
class TimeColumn {
 public:
  TimeColumn() = default;
  explicit TimeColumn(const Array& times)
      : data_(times.data()), size_(times.rows()), dtype_(times.dtype()) {}

  GRAPH_HOST_DEVICE int64_t operator[](int64_t i) const {
    if (dtype_ == DType::kInt32) return At<int32_t>(i);
    if (dtype_ == DType::kInt64) return At<int64_t>(i);
    return OrderedTime(dtype_ == DType::kFloat32 ? At<float>(i)
                                                 : At<double>(i));
  }

 private:
  template <typename T>
  GRAPH_HOST_DEVICE T At(int64_t i) const {
    return Span<const T>(reinterpret_cast<const T*>(data_), size_)[i];
  }

  const std::byte* data_ = nullptr;
  int64_t size_ = 0;
  DType dtype_ = DType::kInt64;
};

/// The ordered times that a tree may use, both ends included.
struct TimeRange {
  int64_t earliest, latest;
};

/// Maps ordered times to 32 bits, keeping their order but not their
/// distinctness unless `shift` is zero.
struct CoarseClock {
  int64_t origin = 0;
  int shift = 0;

  /// Requires time >= origin. Later times than any indexed may exceed 32 bits.
  GRAPH_HOST_DEVICE uint64_t operator()(int64_t time) const {
    return (static_cast<uint64_t>(time) - static_cast<uint64_t>(origin)) >>
           shift;
  }
};

}  // namespace graph::detail
