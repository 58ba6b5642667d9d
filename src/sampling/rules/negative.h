// Drawing a negative by rejection, as every device does it.
#pragma once

#include "sampling/key.h"
#include "sampling/rules/times.h"

namespace graph::detail {

/// The nodes that one end of a negative may be, each with an integer weight.
struct NegativeEnd {
  /// Absent `sums` give equal weights, and absent `times` allow every node.
  NegativeEnd(int64_t size, const Array& sums, const Array& times)
      : size(size), sums(View<uint64_t>(sums)), times(times), timed(times) {}

  int64_t size;
  Span<const uint64_t> sums;  ///< Running sums of the weights.
  TimeColumn times;
  bool timed;
  int64_t latest = INT64_MAX;  ///< The last ordered time that a node may have.
  int64_t fixed = -1;          ///< If not negative, the only node.

  /// A node in proportion to its weight, whatever its time. Requires size > 0.
  GRAPH_HOST_DEVICE int64_t Propose(Key key) const {
    if (fixed >= 0) return fixed;
    if (sums.empty()) return key.Below(size);
    const uint64_t target = key.Below(sums[size - 1]);
    return PartitionPoint(0, size,
                          [&](int64_t i) { return sums[i] <= target; });
  }

  /// Zero for a node that the end may not be.
  GRAPH_HOST_DEVICE uint64_t Weight(int64_t node) const {
    if (fixed >= 0) return node == fixed;
    if (timed && times[node] > latest) return 0;
    return sums.empty() ? 1 : sums[node] - (node > 0 ? sums[node - 1] : 0);
  }
};

struct NodePair {
  int64_t src = -1, dst = -1;
};

inline constexpr uint64_t kNegativeTries = 256;

/// The first proposal that both ends allow, and for which `is_true(src, dst)`
/// is false; or a pair of -1, once the tries are used up.
template <typename IsTrue>
GRAPH_HOST_DEVICE NodePair DrawByRejection(Key key, const NegativeEnd& sources,
                                           const NegativeEnd& destinations,
                                           IsTrue is_true) {
  for (uint64_t attempt = 0; attempt < kNegativeTries; ++attempt) {
    const int64_t u = sources.Propose(key.With(2 * attempt));
    const int64_t v = destinations.Propose(key.With(2 * attempt + 1));
    if (sources.Weight(u) > 0 && destinations.Weight(v) > 0 && !is_true(u, v)) {
      return {u, v};
    }
  }
  return {};
}

/// Negative i of a group is drawn from this key With(i).
inline Key NegativesKey(BatchKey batch, size_t group) {
  return Key(batch, Purpose::kNegatives).With(group);
}

}  // namespace graph::detail
