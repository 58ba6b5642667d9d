#pragma once

#include "sampling/rules/rule.h"

namespace graph::detail {

/// Systematic sampling: picks at even steps along the row, from a random start.
/// Every eligible edge is equally likely, and with times the picks span the
/// node's whole history.
struct SpacedRule : PickRule {
  static constexpr std::string_view kName = "spaced";

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    const int64_t start = key.Below(row.eligible);
    return rows.OffsetOfRank(row, (start + pick * row.eligible) / row.count);
  }
};

}  // namespace graph::detail
