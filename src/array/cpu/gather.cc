// The gather waits for memory twice: for scattered reads, which it prefetches,
// and for the lines of the output, which ordinary stores would first read. A
// large output is therefore written with streaming stores.
#include "array/cpu/gather.h"

#include <algorithm>
#include <cstring>

#include "array/arrays.h"
#include "array/cpu/paged.h"
#include "runtime/processor.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace graph::detail {
namespace {

constexpr int64_t kLine = 64;
constexpr int64_t kLinesAhead = 64;
constexpr int64_t kRowsWarmed = 16;
// A smaller output is better left in the cache, for the model to read.
constexpr int64_t kStreamedBytes = int64_t{8} << 20;

class Source {
 public:
  Source(const Array& table, const Array& index)
      : data_(table.data()),
        stride_(table.row_stride()),
        row_bytes_(table.shape().row_bytes()),
        ids_(index),
        // The hardware prefetcher takes over within a long row.
        prefetched_(std::min(row_bytes_, 16 * kLine)),
        ahead_(kLinesAhead / (prefetched_ / kLine + 1) + 1) {}

  int64_t size() const { return ids_.size(); }
  int64_t row_bytes() const { return row_bytes_; }

  /// Returns row i of the output, and prefetches a later one.
  [[gnu::always_inline]] const std::byte* Fetch(int64_t i) const {
    if (i % kRowsWarmed == 0) WarmPages(i + 2 * kRowsWarmed);
    const std::byte* later = Row(std::min(i + ahead_, size() - 1));
    for (int64_t at = 0; at < prefetched_; at += kLine) {
      __builtin_prefetch(later + at);
    }
    __builtin_prefetch(later + prefetched_ - 1);
    return Row(i);
  }

 private:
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

// A `kBytes` of zero stands for any width; the others copy without a call.
template <int64_t kBytes>
void GatherPlain(const Source source, std::byte* out) {
  const int64_t bytes = kBytes > 0 ? kBytes : source.row_bytes();
  for (int64_t i = 0; i < source.size(); ++i) {
    std::memcpy(out + i * bytes, source.Fetch(i), bytes);
  }
}

#ifdef __x86_64__
// Streams each row's whole vectors straight from the table. The vector that
// straddles two rows is put together from the end of one and the start of the
// next. Requires rows of at least one vector, and `out` aligned to a vector.
[[gnu::target("avx2")]] void GatherStreaming(const Source source,
                                             std::byte* out) {
  constexpr int64_t kVector = sizeof(__m256i);
  const auto load = [](const std::byte* from) {
    return reinterpret_cast<const __m256i*>(from);
  };
  auto* to = reinterpret_cast<__m256i*>(out);
  const int64_t bytes = source.row_bytes();
  alignas(kLine) std::byte seam[2 * kVector];
  int64_t carried = 0;  // Bytes of the previous row not yet written.
  for (int64_t i = 0; i < source.size(); ++i) {
    const std::byte* row = source.Fetch(i);
    int64_t at = 0;
    if (carried > 0) {
      std::memcpy(seam + kVector, row, kVector);
      _mm256_stream_si256(to++,
                          _mm256_loadu_si256(load(seam + kVector - carried)));
      at = kVector - carried;
    }
    for (; at + kVector <= bytes; at += kVector) {
      _mm256_stream_si256(to++, _mm256_loadu_si256(load(row + at)));
    }
    carried = bytes - at;
    std::memcpy(seam, row + bytes - kVector, kVector);
  }
  std::memcpy(to, seam + kVector - carried, carried);
  _mm_sfence();
}
#else
void GatherStreaming(const Source source, std::byte* out) {
  GatherPlain<0>(source, out);
}
#endif

}  // namespace

void GatherOnCpu(const Array& table, const Array& index, const Array& out) {
  if (GatherPaged(table, index, out)) return;
  const Source source(table, index);
  if (source.row_bytes() >= kLine && out.shape().bytes() >= kStreamedBytes &&
      HasAvx2()) {
    return GatherStreaming(source, out.data());
  }
  switch (source.row_bytes()) {
    case 1:
      return GatherPlain<1>(source, out.data());
    case 4:
      return GatherPlain<4>(source, out.data());
    case 8:
      return GatherPlain<8>(source, out.data());
    default:
      return GatherPlain<0>(source, out.data());
  }
}

const char* GatherInstructions() { return HasAvx2() ? "avx2" : "baseline"; }

}  // namespace graph::detail
