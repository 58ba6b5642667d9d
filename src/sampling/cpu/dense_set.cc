#include "sampling/cpu/dense_set.h"

#include "runtime/prefetch.h"

namespace graph::detail {

// Whether a node is new is a coin toss, so nothing branches on it.
void DenseSet::Relabel(StreamContext& ctx, Span<int64_t> codes) {
  constexpr int64_t kAhead = 96, kPerLine = 8;
  Reserve(ctx, codes.size());
  const auto stamps = stamps_.span();
  const auto list = list_;
  const uint32_t base = base_;
  auto next = static_cast<uint32_t>(base + size_);
  const auto relabel = [&](int64_t i) {
    const int64_t code = codes[i];
    const uint32_t entry = stamps[code];
    const uint32_t fresh = entry < base;
    const uint32_t stamp = entry ^ ((entry ^ next) & -fresh);
    stamps[code] = stamp;
    list[next - base] = code;
    next += fresh;
    codes[i] = stamp - base;
  };
  for (int64_t i = 0; i < std::min(kAhead + kPerLine, codes.size()); ++i) {
    __builtin_prefetch(&stamps[codes[i]]);
  }
  int64_t first = 0;
  for (; first + kAhead + kPerLine <= codes.size(); first += kPerLine) {
    PrefetchOutput(&list[next - base]);
    for (int64_t i = first; i < first + kPerLine; ++i) {
      __builtin_prefetch(&stamps[codes[i + kAhead]]);
      relabel(i);
    }
  }
  for (; first < codes.size(); ++first) relabel(first);
  size_ = next - base;
}

}  // namespace graph::detail
