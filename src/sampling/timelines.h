// The index that histories are read from.
#pragma once

#include <vector>

#include "graph/sampler.h"
#include "sampling/rules/history.h"

namespace graph::detail {

/// The arrays of Timelines, built on the host from checked options. They take
/// 16 bytes for each end at which an edge counts, and 20 past one hop.
std::vector<Array> BuildTimelines(const Graph& graph,
                                  const HistoryOptions& options);

/// A view of those arrays, on any device.
Timelines TimelinesOf(const std::vector<Array>& arrays, bool float_times);

}  // namespace graph::detail
