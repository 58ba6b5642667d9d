// The entries of the indexes that Rows describes, as every device makes them.
//
// Weights are the one place where floating point runs on a GPU too. It uses
// only operations on doubles that IEEE 754 rounds exactly, in a fixed order,
// and adds no product, which a compiler could fuse. So the bits are the same.
#pragma once

#include "runtime/polling.h"
#include "sampling/rules/rows.h"

namespace graph::detail {

/// An entry of Rows::by_time. A row's are ordered by time, and then by offset.
GRAPH_HOST_DEVICE inline uint64_t TimeEntry(CoarseClock clock, int64_t time,
                                            int64_t stored_offset) {
  return clock(time) << 32 | static_cast<uint64_t>(stored_offset);
}

/// Weights by edge id. Those of a mask are zero and one.
class WeightColumn {
 public:
  explicit WeightColumn(const Array& weights)
      : data_(weights.data()), size_(weights.rows()), dtype_(weights.dtype()) {}

  GRAPH_HOST_DEVICE double operator[](int64_t id) const {
    if (dtype_ == DType::kFloat32) return At<float>(id);
    if (dtype_ == DType::kFloat64) return At<double>(id);
    return At<uint8_t>(id) > 0 ? 1 : 0;
  }

 private:
  template <typename T>
  GRAPH_HOST_DEVICE T At(int64_t id) const {
    return Span<const T>(reinterpret_cast<const T*>(data_), size_)[id];
  }

  const std::byte* data_;
  int64_t size_;
  DType dtype_;
};

/// Turns the weights of one row into the integers that Rows::sums adds up. They
/// sum to about 2^62, and each is rounded up to the form that Rows describes.
class RowScale {
 public:
  GRAPH_HOST_DEVICE explicit RowScale(Span<const double> weights)
      : count_bits_(Rows::CountBits(weights.size())) {
    for (int64_t i = 0; i < weights.size(); ++i) {
      PollAt(i);
      largest_ = weights[i] > largest_ ? weights[i] : largest_;
    }
    if (largest_ == 0) return;
    // Dividing by the largest first keeps the total finite.
    double total = 0;
    for (int64_t i = 0; i < weights.size(); ++i) {
      PollAt(i);
      total += weights[i] / largest_;
    }
    scale_ = static_cast<double>(uint64_t{1} << (62 - count_bits_)) / total;
  }

  GRAPH_HOST_DEVICE uint64_t operator()(double weight) const {
    if (weight == 0) return 0;
    return static_cast<uint64_t>(weight / largest_ * scale_) << count_bits_ | 1;
  }

 private:
  double largest_ = 0, scale_ = 0;
  int count_bits_;
};

}  // namespace graph::detail
