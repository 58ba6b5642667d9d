#pragma once

#include "sampling/rules/visits.h"

namespace graph::detail {

/// Ranks the nodes that each source's walks visit, on this thread. Step s is
/// over path[s % path.size()]. Of nodes with as many visits, the first is the
/// one that was reached in fewer steps, and then by an earlier walk.
///
/// A ranking depends on `key` and its source's id, and not on other sources.
void RankVisits(const VisitRule& rule, Span<const Rows> path, Key key,
                Span<const int64_t> sources, const Rankings& out);

}  // namespace graph::detail
