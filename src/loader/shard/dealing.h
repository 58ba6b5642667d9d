#pragma once

#include "graph/loader.h"

namespace graph::detail {

/// `schedule`, in an order that gives the ranks the items that they own.
///
/// Batch i goes to rank i % num_ranks, and is as large as in the plain order.
/// Each item in turn takes the next place of its owner. Those whose owner has
/// no place left then fill the places that are still empty, from first to last.
/// What `drop_last` drops stays dropped. Saved states rely on all of this, so
/// it is fixed for good.
///
/// @throws std::invalid_argument, std::out_of_range unless `owners` has a rank
/// for each item, or if `schedule` has an order already.
Schedule DealToOwners(Schedule schedule, const LoaderOptions& options,
                      const Array& owners, int num_ranks);

}  // namespace graph::detail
