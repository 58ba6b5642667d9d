#pragma once

#include <algorithm>

#include "array/arrays.h"
#include "runtime/prefetch.h"
#include "runtime/processor.h"

namespace graph::detail {

constexpr int64_t kCacheLine = 64;
/// Outputs of this size are written with streaming stores. A smaller one is
/// better left in the cache, for the model to read.
constexpr int64_t kStreamedBytes = int64_t{8} << 20;

/// Reads table[index] from first to last, for a kernel that waits for memory.
class RowSource {
 public:
  /// So many rows are prefetched at a time.
  static constexpr int64_t kBurst = 64;

  RowSource(const Array& table, const Array& index)
      : data_(table.data()),
        stride_(table.row_stride()),
        row_bytes_(table.shape().row_bytes()),
        ids_(index),
        last_byte_(std::min(row_bytes_, kMostPrefetched) - 1) {
    const int64_t bits =
        reinterpret_cast<intptr_t>(data_) | stride_ | kCacheLine;
    const int64_t latest_start = kCacheLine - (bits & -bits);
    before_last_line_ = (latest_start + last_byte_) & -kCacheLine;
    // A row's lines lead by 1, 2, 3... steps, which add up to kLinesAhead.
    const int64_t lines =
        std::max<int64_t>(before_last_line_ / kCacheLine + 1, 1);
    step_ = std::max<int64_t>(2 * kLinesAhead / (lines * (lines + 1)), 1);
    lead_ = step_ * lines + kLastLead;
    staggers_ =
        row_bytes_ <= kMostPrefetched && SkipsCaches(table.shape().bytes());
  }

  int64_t size() const { return ids_.size(); }
  int64_t row_bytes() const { return row_bytes_; }
  const std::byte* Row(int64_t i) const { return data_ + ids_[i] * stride_; }

  /// Returns Row(i), and prefetches later rows.
  [[gnu::always_inline]] const std::byte* Fetch(int64_t i) const {
    if (i % kBurst == 0) PrefetchAfter(i);
    return Row(i);
  }

  /// The same, but it prefetches one row. A caller may change between the two
  /// at any positive multiple of kBurst.
  [[gnu::always_inline]] const std::byte* FetchSteadily(int64_t i) const {
    if (i + kBurst < size()) Prefetch(i + kBurst);
    return Row(i);
  }

  /// Whether FetchStaggered is faster than both, for this table and processor.
  bool staggers() const { return staggers_; }

  /// Returns Row(i), after PrefetchStaggered.
  [[gnu::always_inline]] const std::byte* FetchStaggered(int64_t i) const {
    PrefetchStaggered(i);
    return Row(i);
  }

  /// Prefetches one line each of several rows after `i`, so that the lines of a
  /// row are asked for some rows apart. The first and last rows come at once.
  [[gnu::always_inline]] void PrefetchStaggered(int64_t i) const {
    const int64_t later = i + lead_;
    if (i == 0 || later == size()) [[unlikely]] {
      for (int64_t row = i; row < std::min(later, size()); ++row)
        PrefetchLines(row, 0);
    }
    if (later < size()) PrefetchLines(later, step_);
  }

  /// Prefetches the burst after the one that starts at `first`. On many
  /// processors, misses overlap only in a loop as short as this one.
  [[gnu::always_inline]] void PrefetchAfter(int64_t first) const {
    const int64_t end = std::min(first + 2 * kBurst, size());
    for (int64_t i = first == 0 ? 0 : first + kBurst; i < end; ++i) Prefetch(i);
  }

 private:
  // Of a row's bytes. The hardware prefetcher takes over within a longer one.
  static constexpr int64_t kMostPrefetched = 16 * kCacheLine;
  // Staggered, about so many lines are under way, and a row's last one leads by
  // at least so many rows.
  static constexpr int64_t kLinesAhead = 84, kLastLead = 4;

  [[gnu::always_inline]] void Prefetch(int64_t i) const {
    const std::byte* row = Row(i);
    for (int64_t at = 0; at < before_last_line_; at += kCacheLine) {
      PrefetchFar(row + at);
    }
    PrefetchFar(row + last_byte_);
  }

  // The first line of row `i`, the second of the row `step` before, and so on.
  [[gnu::always_inline]] void PrefetchLines(int64_t i, int64_t step) const {
    for (int64_t at = 0; at < before_last_line_; at += kCacheLine, i -= step) {
      PrefetchOnce(Row(i) + at);
    }
    PrefetchOnce(Row(i) + last_byte_);
  }

  const std::byte* data_;
  int64_t stride_, row_bytes_;
  Ids ids_;
  int64_t last_byte_, before_last_line_;
  int64_t step_, lead_;  // In rows, if staggered.
  bool staggers_;
};

}  // namespace graph::detail
