// The passes that turn picks into edges. Each scattered read has its own loop.
#pragma once

#include "sampling/hop_loop.h"

namespace graph::detail {

/// Turns `picks.ids` from first + offset into positions. Requires times.
/// `opened` has the row of each local id from `first_local` on.
void FindPositions(const Rows& rows, Span<const Row> opened,
                   int64_t first_local, EdgeColumns picks);

/// Sets the neighbours' global ids, and turns positions into edge ids.
void ReadNeighbors(const Csr& csr, EdgeColumns picks);

/// Turns the neighbours' global ids into codes.
void AddTrees(const HopView& view, Span<const int64_t> frontier,
              int64_t first_local, EdgeColumns picks);

}  // namespace graph::detail
