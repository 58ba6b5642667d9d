// ReduceRows with a warp for each segment. Its 32 calls read neighbouring
// numbers of one row at a time, and each keeps the totals of its own columns in
// registers. No call needs another's, so the order of additions is the index's.
#pragma once

#include "array/reduce.h"
#include "array/reducing.h"
#include "runtime/executor.h"

namespace graph::detail {

/// The rows of a table, as numbers.
class NumberRows {
 public:
  NumberRows(const Array& table, std::optional<Encoding> encoding)
      : data_(reinterpret_cast<const uint8_t*>(table.data())),
        stride_(table.row_stride()),
        rows_(table.rows()),
        encoding_(encoding.value_or(Encoding::kUInt8)),
        encoded_(encoding.has_value()),
        aligned_((reinterpret_cast<uintptr_t>(data_) | stride_) % 4 == 0) {}

  GRAPH_HOST_DEVICE float operator()(int64_t row, int64_t col) const {
    GRAPH_ASSERT(row >= 0 && row < rows_, "row ", row,
                 " is outside a table of ", rows_);
    const uint8_t* numbers = data_ + row * stride_;
    if (encoded_) return Decode(encoding_, numbers, col);
    if (aligned_) return reinterpret_cast<const float*>(numbers)[col];
    float value = 0;
    memcpy(&value, numbers + col * 4, sizeof(value));
    return value;
  }

 private:
  const uint8_t* data_;
  int64_t stride_, rows_;
  Encoding encoding_;
  bool encoded_, aligned_;
};

/// What each call of the kernel does.
class WarpReducer {
 public:
  static constexpr int kWarpBits = 5;
  static constexpr int kWarp = 1 << kWarpBits;

  WarpReducer(const ReduceJob& job, const RowCache& cache)
      : table_(job.table, job.encoding),
        cached_(cache.rows, job.encoding),
        slots_(View<const int32_t>(cache.slots)),
        hits_(View<uint64_t>(cache.hits)),
        indptr_(View<const int64_t>(job.segments.indptr)),
        ids_(job.segments.index),
        count_(job.segments.count),
        out_(View<float>(job.out)),
        width_(job.out.shape().cols),
        reduction_(job.reduction) {}

  GRAPH_HOST_DEVICE void operator()(int64_t call) const {
    const int64_t segment = call >> kWarpBits;
    if (count_ != nullptr && segment >= *count_) return;
    for (int64_t col = call & (kWarp - 1); col < width_;
         col += int64_t{kTotals} * kWarp) {
      ReduceColumns(segment, col);
    }
  }

 private:
  // Their loads are in flight together, and 128 columns take one pass.
  static constexpr int kTotals = 4;

  GRAPH_HOST_DEVICE void ReduceColumns(int64_t segment, int64_t first) const {
    const int64_t begin = indptr_[segment], end = indptr_[segment + 1];
    float totals[kTotals];
    for (float& total : totals) total = FirstTotal(reduction_, end - begin);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t id = ids_[i];
      const int64_t slot = slots_.empty() ? -1 : slots_[id];
      if (slot >= 0 && first == 0) {
        AtomicIncrement(&hits_[i & (RowCache::kCounters - 1)]);
      }
      const NumberRows rows = slot >= 0 ? cached_ : table_;
      for (int k = 0; k < kTotals; ++k) {
        const int64_t col = first + int64_t{k} * kWarp;
        const float value = col < width_ ? rows(slot >= 0 ? slot : id, col) : 0;
        totals[k] = reduction_ == Reduction::kMax ? Larger(totals[k], value)
                                                  : totals[k] + value;
      }
    }
    const float divisor = Divisor(reduction_, end - begin);
    for (int k = 0; k < kTotals; ++k) {
      const int64_t col = first + int64_t{k} * kWarp;
      if (col < width_) {
        out_[segment * width_ + col] = Settled(totals[k], divisor);
      }
    }
  }

  NumberRows table_, cached_;
  Span<const int32_t> slots_;
  Span<uint64_t> hits_;
  Span<const int64_t> indptr_;
  Ids ids_;
  const int64_t* count_;
  Span<float> out_;
  int64_t width_;
  Reduction reduction_;
};

template <typename Executor>
void ReduceByWarps(StreamContext& ctx, const ReduceJob& job,
                   const RowCache& cache) {
  Executor::ForEach(ctx, "reduce", job.out.rows() * WarpReducer::kWarp,
                    WarpReducer(job, cache));
}

}  // namespace graph::detail
