#pragma once

#include "sampling/rules/weighted.h"

namespace graph::detail {

/// node2vec's preference for a step, as a fraction of 2^64: back to the
/// previous node, to one of its neighbours, or farther out.
struct WalkBias {
  uint64_t back = UINT64_MAX, near = UINT64_MAX, far = UINT64_MAX;

  GRAPH_HOST_DEVICE bool neutral() const { return back == near && near == far; }
};

/// One step of a walk, on rows that are sorted by neighbour.
struct WalkRule {
  Rows rows;
  WalkBias bias;

  /// The node after `node`, or -1 at a dead end. `previous` may be -1.
  GRAPH_HOST_DEVICE int64_t Step(Key key, int64_t previous,
                                 int64_t node) const {
    constexpr int kTries = 32;
    Row row = rows.Whole(node);
    rows.Narrow(row, 0, {1, true});
    if (row.count == 0) return -1;
    if (previous < 0 || bias.neutral()) return Propose(row, key);
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const int64_t next = Propose(row, key.With(2 * attempt));
      if (key.With(2 * attempt + 1).bits() <= Bias(previous, next)) return next;
    }
    return DrawExactly(row, key.With(2 * kTries), previous);
  }

 private:
  GRAPH_HOST_DEVICE int64_t Propose(const Row& row, Key key) const {
    const int64_t offset = rows.sums.empty()
                               ? key.Below(row.degree)
                               : WeightedDrawRule{}.At(rows, row, key, 0);
    return rows.indices[row.first + offset];
  }

  GRAPH_HOST_DEVICE uint64_t Bias(int64_t previous, int64_t next) const {
    if (next == previous) return bias.back;
    const int64_t end = rows.indptr[previous + 1];
    const int64_t at =
        PartitionPoint(rows.indptr[previous], end,
                       [&](int64_t i) { return rows.indices[i] < next; });
    return at < end && rows.indices[at] == next ? bias.near : bias.far;
  }

  // Two passes over the row, for biases so uneven that rejection is slow.
  GRAPH_HOST_DEVICE int64_t DrawExactly(const Row& row, Key key,
                                        int64_t previous) const {
    const auto mass_of = [&](int64_t offset) {
      const uint64_t weight =
          rows.sums.empty() ? INT64_MAX / row.degree : rows.Weight(row, offset);
      return 1 + MultiplyHigh(weight,
                              Bias(previous, rows.indices[row.first + offset]));
    };
    uint64_t mass = 0;
    rows.ForEachEligible(row, [&](int64_t offset) { mass += mass_of(offset); });
    const uint64_t target = key.Below(mass);
    int64_t chosen = 0;
    mass = 0;
    rows.ForEachEligible(row, [&](int64_t offset) {
      if (mass <= target) chosen = offset;
      mass += mass_of(offset);
    });
    return rows.indices[row.first + chosen];
  }
};

}  // namespace graph::detail
