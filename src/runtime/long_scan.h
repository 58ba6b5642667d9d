#pragma once

#include <algorithm>

#include "runtime/span.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// An exclusive sum in place, by calls of `scan` on at most `most` > 2 values.
///
/// Each piece after the first starts with the last two places of the one
/// before. They are given the sum so far and the last value, which no sum has
/// yet, so that all but the first place come out right; that one is put back.
template <typename Scan>
void ScanInPieces(StreamContext& ctx, Span<int64_t> values, int64_t most,
                  Scan scan) {
  if (values.size() <= most) return scan(values);
  const auto spare = ctx.Allocate("carry", 2 * sizeof(int64_t), Use::kScratch);
  auto* last_value = reinterpret_cast<int64_t*>(spare->data());
  int64_t* first_sum = last_value + 1;
  const auto copy = [&](int64_t* to, const int64_t* from) {
    ctx.backend().Copy(ctx.stream(), to, from, sizeof(int64_t));
  };
  for (int64_t begin = 0, end = 0; end < values.size(); begin = end - 2) {
    end = std::min(begin + most, values.size());
    int64_t* piece = values.data() + begin;
    if (begin > 0) {
      copy(first_sum, piece);
      copy(piece, piece + 1);
      copy(piece + 1, last_value);
    }
    copy(last_value, values.data() + end - 1);
    scan(values.subspan(begin, end - begin));
    if (begin > 0) copy(piece, first_sum);
  }
}

}  // namespace graph::detail
