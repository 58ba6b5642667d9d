// The gather waits for memory twice: for scattered reads, which it prefetches,
// and for the lines of the output, which ordinary stores would first read. A
// large output is therefore written with streaming stores, or prefetched too on
// a processor where those are slow.
#include "array/cpu/gather.h"

#include <algorithm>
#include <cstring>

#include "array/arrays.h"
#include "array/cpu/paged.h"
#include "array/cpu/row_source.h"
#include "array/encodings.h"
#include "runtime/polling.h"
#include "runtime/prefetch.h"
#include "runtime/processor.h"
#include "runtime/trials.h"

#ifdef __x86_64__
#include "array/cpu/vectors.h"
#endif

namespace graph::detail {
namespace {

// A `kBytes` of zero stands for any width; the others copy without a call.
template <int64_t kBytes>
void GatherPlain(const RowSource source, std::byte* out) {
  const int64_t bytes = kBytes > 0 ? kBytes : source.row_bytes();
  for (int64_t i = 0; i < source.size(); ++i) {
    PollAtRow(i, bytes);
    const std::byte* row =
        source.staggers() ? source.FetchStaggered(i) : source.Fetch(i);
    std::memcpy(out + i * bytes, row, bytes);
  }
}

#ifdef __x86_64__
// Chooses how a gather prefetches, unless it staggers. Bursts are the faster on
// some processors, and a row at a time on others, so some stretches of rows try
// each in turn. The first rows are not among them: they favour bursts where the
// rest do not.
class Pace {
 public:
  explicit Pace(const RowSource& source)
      : stretch_(WholeBursts(kTrialBytes / source.row_bytes())),
        first_turn_(WholeBursts(source.size() / 6)) {}

  // Whether row `i` is to be fetched steadily. Call it for each row in turn.
  [[gnu::always_inline]] bool IsSteady(int64_t i) {
    if (i == next_turn_) [[unlikely]] {
      Turn();
    }
    return trials_.second();
  }

 private:
  static constexpr int64_t kTrialBytes = 256 << 10;

  static int64_t WholeBursts(int64_t rows) {
    return (rows / RowSource::kBurst + 1) * RowSource::kBurst;
  }

  [[gnu::noinline]] void Turn() {
    if (next_turn_ > first_turn_) trials_.End(stretch_);
    trials_.Begin();
    if (!trials_.over()) next_turn_ += stretch_;
  }

  int64_t stretch_, first_turn_, next_turn_ = first_turn_;
  Trials trials_{12};
};

template <bool kStreams>
[[gnu::target("avx2"), gnu::always_inline]] inline void Write(__m256i* to,
                                                              __m256i vector) {
  constexpr uintptr_t kAhead = 4 << 10;
  if constexpr (kStreams) {
    _mm256_stream_si256(to, vector);
  } else {
    PrefetchOutput(to, kAhead);
    _mm256_store_si256(to, vector);
  }
}

// Writes each row's whole vectors straight from the table. The vector that
// straddles two rows is put together from the end of one and the start of the
// next. Requires rows of at least one vector, and `out` aligned to a vector.
template <typename Vector, bool kStreams>
[[gnu::target("avx2,f16c")]] void GatherVectors(const RowSource source,
                                                const Array& out) {
  constexpr int64_t kVector = Vector::kBytes;
  auto* to = reinterpret_cast<__m256i*>(out.data());
  const int64_t bytes = source.row_bytes();
  alignas(kCacheLine) std::byte seam[2 * kVector] = {};
  int64_t carried = 0;  // Bytes of the previous row not yet written.
  Pace pace(source);
  for (int64_t i = 0; i < source.size(); ++i) {
    PollAtRow(i, bytes);
    const std::byte* row = source.staggers()  ? source.FetchStaggered(i)
                           : pace.IsSteady(i) ? source.FetchSteadily(i)
                                              : source.Fetch(i);
    int64_t at = 0;
    if (carried > 0) {
      std::memcpy(seam + kVector, row, kVector);
      Write<kStreams>(to++, Vector::Load(seam + kVector - carried));
      at = kVector - carried;
    }
    // Unrolled, each load runs once a row, and so does not look like a stream
    // that goes on past the row's end. That gains about a twentieth.
#pragma GCC unroll 32
    for (int nth = 0; nth < 32; ++nth, at += kVector) {
      if (at + kVector > bytes) break;
      Write<kStreams>(to++, Vector::Load(row + at));
    }
    for (; at + kVector <= bytes; at += kVector) {
      Write<kStreams>(to++, Vector::Load(row + at));
    }
    carried = bytes - at;
    std::memcpy(seam, row + bytes - kVector, kVector);
  }
  const __m256i last = Vector::Load(seam + kVector - carried);
  std::memcpy(to, &last, carried * sizeof(last) / kVector);
  _mm_sfence();
}

template <typename Vector>
void GatherLarge(const RowSource source, const Array& out) {
  StreamsSlowly() ? GatherVectors<Vector, false>(source, out)
                  : GatherVectors<Vector, true>(source, out);
}

// Widens as many whole vectors as `out` holds.
template <typename Vector>
[[gnu::target("avx2,f16c")]] void WidenVectors(const std::byte* numbers,
                                               Span<float> out) {
  auto* to = reinterpret_cast<__m256i*>(out.data());
  for (int64_t i = 0; i < out.size() / 8; ++i) {
    PollAt(i);
    _mm256_storeu_si256(to + i, Vector::Load(numbers + i * Vector::kBytes));
  }
}

bool IsLarge(const Array& out) {
  return out.shape().row_bytes() >= kCacheLine &&
         out.shape().bytes() >= kStreamedBytes && HasAvx2();
}
#endif

}  // namespace

void WidenOnCpu(Encoding encoding, const std::byte* numbers, Span<float> out) {
  int64_t done = 0;
#ifdef __x86_64__
  if (HasAvx2()) {
    DispatchWidened(encoding, [&]<typename Vector>(Vector) {
      WidenVectors<Vector>(numbers, out);
    });
    done = out.size() / 8 * 8;
  }
#endif
  const auto* bytes = reinterpret_cast<const uint8_t*>(numbers);
  ForEachPolled(done, out.size(),
                [&](int64_t i) { out[i] = Decode(encoding, bytes, i); });
}

bool GatherWidenedOnCpu([[maybe_unused]] const Array& table,
                        [[maybe_unused]] const Array& index,
                        [[maybe_unused]] Encoding encoding,
                        [[maybe_unused]] const Array& out) {
#ifdef __x86_64__
  if (IsLarge(out) && !IsPaged(table)) {
    DispatchWidened(encoding, [&]<typename Vector>(Vector) {
      GatherLarge<Vector>(RowSource(table, index), out);
    });
    return true;
  }
#endif
  return false;
}

void GatherOnCpu(const Array& table, const Array& index, const Array& out) {
  if (GatherPaged(table, index, out)) return;
  const RowSource source(table, index);
#ifdef __x86_64__
  if (IsLarge(out)) return GatherLarge<CopiedVector>(source, out);
#endif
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
