// Views and searches that work in host and device code alike.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/check.h"

namespace graph::detail {

/// A pointer and a length. Debug builds check every access.
template <typename T>
class Span {
 public:
  Span() = default;
  GRAPH_HOST_DEVICE Span(T* data, int64_t size) : data_(data), size_(size) {}
  template <typename U, typename = std::enable_if_t<std::is_same_v<const U, T>>>
  GRAPH_HOST_DEVICE Span(Span<U> other) : Span(other.data(), other.size()) {}

  GRAPH_HOST_DEVICE T& operator[](int64_t i) const {
    GRAPH_ASSERT(i >= 0 && i < size_, "index ", i, " is outside a span of ",
                 size_);
    return data_[i];
  }
  GRAPH_HOST_DEVICE Span subspan(int64_t offset, int64_t count) const {
    GRAPH_ASSERT(offset >= 0 && count >= 0 && offset + count <= size_, count,
                 " items from ", offset, " are outside a span of ", size_);
    return {data_ + offset, count};
  }
  GRAPH_HOST_DEVICE T* data() const { return data_; }
  GRAPH_HOST_DEVICE int64_t size() const { return size_; }
  GRAPH_HOST_DEVICE bool empty() const { return size_ == 0; }
  GRAPH_HOST_DEVICE T* begin() const { return data_; }
  GRAPH_HOST_DEVICE T* end() const { return data_ + size_; }

 private:
  T* data_ = nullptr;
  int64_t size_ = 0;
};

template <typename Container>
auto SpanOf(Container& items) {
  return Span(items.data(), static_cast<int64_t>(items.size()));
}

/// Returns the first i in [begin, end) for which `before(i)` is false, or
/// `end`. `before` must be true up to some point and false from there on.
/// The loop's length depends on the range alone, so it predicts well.
template <typename Predicate>
GRAPH_HOST_DEVICE int64_t PartitionPoint(int64_t begin, int64_t end,
                                         Predicate before) {
  int64_t length = end - begin;
  if (length <= 0) return begin;
  while (length > 1) {
    const int64_t half = length / 2;
    begin += half & -static_cast<int64_t>(before(begin + half - 1));
    length -= half;
  }
  return begin + static_cast<int64_t>(before(begin));
}

/// The number of items of `sorted` that are less than `value`.
template <typename T>
GRAPH_HOST_DEVICE int64_t CountBelow(Span<T> sorted, int64_t value) {
  return PartitionPoint(0, sorted.size(),
                        [&](int64_t i) { return sorted[i] < value; });
}

}  // namespace graph::detail
