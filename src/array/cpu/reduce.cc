// Like the gather, the reduction waits for memory, so it reads each row whole
// and in the order of the index, well behind its prefetches. A segment's totals
// stay in the first-level cache. Where a row is no whole number of vectors, its
// last vector overlaps the one before, and has totals of its own.
#include "array/reduce.h"

#include "array/cpu/lanes.h"
#include "array/cpu/paged.h"
#include "array/cpu/row_source.h"
#include "runtime/polling.h"
#include "runtime/processor.h"

namespace graph::detail {
namespace {

constexpr int64_t kLineFloats = kCacheLine / sizeof(float);

// Reads a paged table by gathering a window of rows at a time, which brings the
// gather's read-ahead and its cache of hot rows.
class PagedRows {
 public:
  PagedRows(StreamContext& ctx, const Array& table, const Array& index)
      : ctx_(ctx), table_(table), index_(index) {}

  const std::byte* Fetch(int64_t i) {
    if (i >= end_) GatherFrom(i);
    return window_.data() + (i - begin_) * window_.row_stride();
  }

 private:
  static constexpr int64_t kWindowBytes = int64_t{16} << 20;
  static constexpr int64_t kBookkeepingBytes = 16;  // The gather's, for a row.

  [[gnu::noinline]] void GatherFrom(int64_t i) {
    const int64_t bytes = table_.shape().row_bytes() + kBookkeepingBytes;
    begin_ = i;
    end_ = std::min(i + kWindowBytes / bytes + 1, index_.rows());
    window_ = {};
    window_ =
        GatherRows(ctx_, table_, index_.Slice(begin_, end_), {}, Use::kScratch);
  }

  StreamContext& ctx_;
  const Array &table_, &index_;
  Array window_;
  int64_t begin_ = 0, end_ = 0;
};

// A job as the loops see it.
struct Pass {
  RowSource source;
  PagedRows* paged;            // Takes the place of `source`, if set.
  Span<const int64_t> indptr;  // Of the live segments.
  Reduction reduction;
  int64_t width;
  float* out;
  float* totals;
  // If set, rows are finished here, and streamed to `out` in whole lines.
  float* staged;
};

template <typename Lanes, typename Step>
void ForEachVector(int64_t width, Step step) {
  int64_t at = 0;
  for (; at + Lanes::kCount < width; at += Lanes::kCount) step(at, at);
  step(at, width - Lanes::kCount);
}

template <bool kMax, typename Lanes>
void ReduceSegments(const Pass pass, const Lanes lanes) {
  float* out = pass.out;
  int64_t held = 0;  // Floats in `staged`.
  for (int64_t segment = 0; segment + 1 < pass.indptr.size(); ++segment) {
    const int64_t begin = pass.indptr[segment], end = pass.indptr[segment + 1];
    PollAt(segment);
    const float first = FirstTotal(pass.reduction, end - begin);
    ForEachVector<Lanes>(pass.width, [&](int64_t at, int64_t) {
      Lanes::Fill(pass.totals + at, first);
    });
    for (int64_t i = begin; i < end; ++i) {
      PollAtRow(i, pass.source.row_bytes());
      const std::byte* row =
          pass.paged ? pass.paged->Fetch(i) : pass.source.Fetch(i);
      ForEachVector<Lanes>(pass.width, [&](int64_t at, int64_t col) {
        lanes.template Take<kMax>(pass.totals + at, row, col);
      });
    }
    const float divisor = Divisor(pass.reduction, end - begin);
    float* to = pass.staged ? pass.staged + held : out + segment * pass.width;
    ForEachVector<Lanes>(pass.width, [&](int64_t at, int64_t col) {
      Lanes::Settle(pass.totals + at, divisor, to + col);
    });
    if (!pass.staged) continue;
    held += pass.width;
    const int64_t whole = held & -kLineFloats;
    for (int64_t at = 0; at < whole; at += Lanes::kCount) {
      Lanes::Stream(pass.staged + at, out + at);
    }
    std::memcpy(pass.staged, pass.staged + whole, kCacheLine);
    out += whole;
    held -= whole;
  }
  if (held > 0) std::memcpy(out, pass.staged, held * sizeof(float));
}

template <typename Lanes>
void Reduce(const Pass& pass, Lanes lanes) {
  if (pass.reduction == Reduction::kMax) {
    ReduceSegments<true>(pass, lanes);
  } else {
    ReduceSegments<false>(pass, lanes);
  }
}

#ifdef __x86_64__
template <typename Numbers>
[[gnu::target("avx2,f16c"), gnu::flatten]] void ReduceAvx2(const Pass& pass) {
  Reduce(pass, Avx2Lanes<Numbers>{});
}

template <typename Numbers>
[[gnu::target("avx512f,f16c"), gnu::flatten]] void ReduceAvx512(
    const Pass& pass) {
  Reduce(pass, Avx512Lanes<Numbers>{});
}

void ReduceByVectors(const Pass& pass, std::optional<Encoding> encoding,
                     bool avx512) {
  const auto reduce = [&]<typename Numbers>(Numbers) {
    avx512 ? ReduceAvx512<Numbers>(pass) : ReduceAvx2<Numbers>(pass);
  };
  encoding ? DispatchWidened(*encoding, reduce) : reduce(CopiedVector{});
  _mm_sfence();
}
#endif

}  // namespace

void ReduceOnCpu(StreamContext& ctx, const ReduceJob& job,
                 [[maybe_unused]] int most_lanes) {
  const Segments& segments = job.segments;
  const int64_t live = segments.count ? *segments.count : job.out.rows();
  const auto indptr = View<const int64_t>(segments.indptr).subspan(0, live + 1);
  const Array index = segments.index.Slice(0, indptr[live]);
  const int64_t width = job.out.shape().cols;
  const int64_t room = (width / kLineFloats + 3) * kLineFloats;
  const Scratch<float> scratch(ctx, "totals", 2 * room);
  PagedRows paged(ctx, job.table, index);
  Pass pass{.source = RowSource(job.table, index),
            .paged = IsPaged(job.table) ? &paged : nullptr,
            .indptr = indptr,
            .reduction = job.reduction,
            .width = width,
            .out = View<float>(job.out).data(),
            .totals = scratch.span().data(),
            .staged = nullptr};
#ifdef __x86_64__
  const int64_t lanes = std::min<int64_t>(most_lanes, width);
  if (lanes >= 8 && HasAvx2()) {
    if (width >= kLineFloats && job.out.shape().bytes() >= kStreamedBytes &&
        reinterpret_cast<uintptr_t>(pass.out) % kCacheLine == 0) {
      pass.staged = pass.totals + room;
    }
    return ReduceByVectors(pass, job.encoding, lanes >= 16 && HasAvx512());
  }
#endif
  Reduce(pass, ScalarLanes{job.encoding});
}

}  // namespace graph::detail
