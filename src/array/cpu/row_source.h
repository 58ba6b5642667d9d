#pragma once

#include <algorithm>

#include "array/arrays.h"

namespace graph::detail {

constexpr int64_t kCacheLine = 64;
/// Outputs of this size are written with streaming stores. A smaller one is
/// better left in the cache, for the model to read.
constexpr int64_t kStreamedBytes = int64_t{8} << 20;

/// Reads table[index] from first to last, for a kernel that waits for memory.
class RowSource {
 public:
  RowSource(const Array& table, const Array& index)
      : data_(table.data()),
        stride_(table.row_stride()),
        row_bytes_(table.shape().row_bytes()),
        ids_(index),
        // The hardware prefetcher takes over within a long row.
        prefetched_(std::min(row_bytes_, 16 * kCacheLine)),
        ahead_(kLinesAhead / (prefetched_ / kCacheLine + 1) + 1) {}

  int64_t size() const { return ids_.size(); }
  int64_t row_bytes() const { return row_bytes_; }

  /// Returns table[index[i]], and prefetches a later row.
  [[gnu::always_inline]] const std::byte* Fetch(int64_t i) const {
    if (i % kRowsWarmed == 0) WarmPages(i + 2 * kRowsWarmed);
    const std::byte* later = Row(std::min(i + ahead_, size() - 1));
    for (int64_t at = 0; at < prefetched_; at += kCacheLine) {
      __builtin_prefetch(later + at);
    }
    __builtin_prefetch(later + prefetched_ - 1);
    return Row(i);
  }

 private:
  static constexpr int64_t kLinesAhead = 64;
  static constexpr int64_t kRowsWarmed = 16;

  // Misses of the TLB overlap only in a loop as short as this one.
  [[gnu::always_inline]] void WarmPages(int64_t begin) const {
    const int64_t end = std::min(begin + kRowsWarmed, size());
    for (int64_t i = begin; i < end; ++i) __builtin_prefetch(Row(i));
  }
  const std::byte* Row(int64_t i) const { return data_ + ids_[i] * stride_; }

  const std::byte* data_;
  int64_t stride_, row_bytes_;
  Ids ids_;
  int64_t prefetched_, ahead_;
};

}  // namespace graph::detail
