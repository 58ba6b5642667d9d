// Like the gather, the reduction waits for memory, so it prefetches rows a
// burst ahead. It then takes a segment's share of the burst a block of columns
// at a time, with the totals in registers: keeping them in memory is half as
// fast. Where a row is no whole number of blocks, its last vectors overlap.
#include "array/reduce.h"

#include <utility>

#include "array/cpu/lanes.h"
#include "array/cpu/paged.h"
#include "array/cpu/row_source.h"
#include "runtime/polling.h"
#include "runtime/processor.h"

namespace graph::detail {
namespace {

constexpr int64_t kLineFloats = kCacheLine / sizeof(float);
constexpr int64_t kBurst = RowSource::kBurst;
// Floats to finish before streaming them. A load of what was just stored
// stalls.
constexpr int64_t kStagedFloats = 512;

// The addresses of the index's rows, a burst at a time. A paged table is
// gathered in windows, which brings read-ahead and the cache of hot rows.
class Bursts {
 public:
  Bursts(StreamContext& ctx, const Array& table, const Array& index)
      : ctx_(ctx),
        table_(table),
        index_(index),
        source_(table, index),
        paged_(IsPaged(table)) {}

  /// Sets `rows` to the burst that starts at `first`, which must only rise.
  [[gnu::noinline]] void Read(int64_t first, const std::byte** rows) {
    const int64_t count = std::min(kBurst, source_.size() - first);
    PollAtRow(first & -kBurst, source_.row_bytes());
    if (!paged_) {
      const RowSource source = source_;
      if (!source.staggers()) source.PrefetchAfter(first);
      for (int64_t i = 0; i < count; ++i) rows[i] = source.Row(first + i);
      return;
    }
    if (first + count > window_first_ + window_.rows()) GatherFrom(first);
    for (int64_t i = 0; i < count; ++i) {
      rows[i] =
          window_.data() + (first - window_first_ + i) * window_.row_stride();
    }
  }

  /// Whether the rows are prefetched by Stagger, and not by Read.
  bool staggers() const { return !paged_ && source_.staggers(); }

  /// Returns an `end` only a few rows after `first`, having prefetched for
  /// them.
  [[gnu::noinline]] int64_t Stagger(int64_t first, int64_t end) const {
    const RowSource source = source_;
    end = std::min(end, first + kStaggeredRows);
    for (int64_t i = first; i < end; ++i) source.PrefetchStaggered(i);
    return end;
  }

 private:
  // More would make a burst again, and fewer would carry the totals too often.
  static constexpr int64_t kStaggeredRows = 5;
  static constexpr int64_t kWindowBytes = int64_t{16} << 20;
  static constexpr int64_t kBookkeepingBytes = 16;  // The gather's, for a row.

  void GatherFrom(int64_t first) {
    const int64_t bytes = source_.row_bytes() + kBookkeepingBytes;
    const int64_t end =
        std::min(first + kWindowBytes / bytes + kBurst, source_.size());
    window_ = {};
    window_ =
        GatherRows(ctx_, table_, index_.Slice(first, end), {}, Use::kScratch);
    window_first_ = first;
  }

  StreamContext& ctx_;
  const Array &table_, &index_;
  RowSource source_;
  bool paged_;
  Array window_;
  int64_t window_first_ = 0;
};

// A job as the loops see it.
struct Pass {
  Bursts* bursts;
  Span<const int64_t> indptr;  // Of the live segments.
  Reduction reduction;
  int64_t width;
  float* out;
  // The totals of a segment that goes on in the next burst.
  float* carried;
  // If set, rows are finished here, and streamed to `out` in whole lines.
  float* staged;
};

// The rows that one segment has in one burst.
struct Piece {
  Span<const std::byte* const> rows;
  int64_t count;  // Of the whole segment.
  bool is_first;
  float* out;  // Set for the last piece.
};

template <bool kMax, typename Lanes>
void ReduceBlock(const Pass& pass, const Lanes& lanes, const Piece& piece,
                 int64_t block) {
  const auto each = [&](auto step) {
    [&]<int... k>(std::integer_sequence<int, k...>) {
      (step(k, std::min(block + int64_t{k} * Lanes::kCount,
                        pass.width - Lanes::kCount)),
       ...);
    }
    (std::make_integer_sequence<int, Lanes::kTotals>());
  };
  const auto carried = [&](int64_t k) {
    return pass.carried + block + k * Lanes::kCount;
  };
  typename Lanes::Vector totals[Lanes::kTotals];
  if (piece.is_first) {
    const float first = FirstTotal(pass.reduction, piece.count);
    each([&](int k, int64_t) { Lanes::Fill(totals[k], first); });
  } else {
    each([&](int k, int64_t) { Lanes::Load(totals[k], carried(k)); });
  }
  for (const std::byte* row : piece.rows) {
    each([&](int k, int64_t col) {
      lanes.template Take<kMax>(totals[k], row, col);
    });
  }
  if (piece.out != nullptr) {
    const float divisor = Divisor(pass.reduction, piece.count);
    each([&](int k, int64_t col) {
      Lanes::Settle(totals[k], divisor, piece.out + col);
    });
  } else {
    each([&](int k, int64_t) { Lanes::Store(totals[k], carried(k)); });
  }
}

template <bool kMax, typename Lanes>
void ReduceSegments(const Pass pass, const Lanes lanes) {
  const std::byte* rows[kBurst];
  int64_t first = pass.indptr[0] - kBurst;  // Of the burst in `rows`.
  const bool staggers = pass.bursts->staggers();
  float* out = pass.out;
  int64_t held = 0;  // Floats that are finished, after `out`.
  for (int64_t segment = 0; segment + 1 < pass.indptr.size(); ++segment) {
    const int64_t begin = pass.indptr[segment], end = pass.indptr[segment + 1];
    PollAt(segment);
    int64_t at = begin;
    do {
      if (at == first + kBurst && at < end) pass.bursts->Read(first = at, rows);
      int64_t stop = std::min(end, first + kBurst);
      if (staggers) stop = pass.bursts->Stagger(at, stop);
      const Piece piece{
          {rows + (at - first), stop - at},
          end - begin,
          at == begin,
          stop < end ? nullptr : (pass.staged ? pass.staged : out) + held};
      for (int64_t block = 0; block < pass.width;
           block += Lanes::kTotals * Lanes::kCount) {
        ReduceBlock<kMax>(pass, lanes, piece, block);
      }
      at = stop;
    } while (at < end);
    held += pass.width;
    if (!pass.staged || held < kStagedFloats) continue;
    const int64_t whole = held & -kLineFloats;
    for (int64_t i = 0; i < whole; i += Lanes::kCount) {
      Lanes::Stream(pass.staged + i, out + i);
    }
    std::memcpy(pass.staged, pass.staged + whole, kCacheLine);
    out += whole;
    held -= whole;
  }
  if (pass.staged) std::memcpy(out, pass.staged, held * sizeof(float));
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
  const int64_t room = (width + 2 * kStagedFloats) & -kLineFloats;
  const Scratch<float> scratch(ctx, "totals", 2 * room);
  Bursts bursts(ctx, job.table, index);
  Pass pass{.bursts = &bursts,
            .indptr = indptr,
            .reduction = job.reduction,
            .width = width,
            .out = View<float>(job.out).data(),
            .carried = scratch.span().data(),
            .staged = nullptr};
#ifdef __x86_64__
  const int64_t lanes = std::min<int64_t>(most_lanes, width);
  if (lanes >= 8 && HasAvx2()) {
    if (width >= kLineFloats && job.out.shape().bytes() >= kStreamedBytes &&
        reinterpret_cast<uintptr_t>(pass.out) % kCacheLine == 0) {
      pass.staged = pass.carried + room;
    }
    return ReduceByVectors(pass, job.encoding, lanes >= 16 && HasAvx512());
  }
#endif
  Reduce(pass, ScalarLanes{job.encoding});
}

}  // namespace graph::detail
