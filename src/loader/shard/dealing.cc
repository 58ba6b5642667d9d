#include "loader/shard/dealing.h"

#include <algorithm>
#include <vector>

#include "array/kernels.h"
#include "loader/order.h"
#include "runtime/polling.h"

namespace graph::detail {

Schedule DealToOwners(Schedule schedule, const LoaderOptions& options,
                      const Array& owners, int num_ranks) {
  constexpr int64_t kEmpty = -1;
  StreamContext ctx;
  GRAPH_CHECK_ARG(!schedule.positions,
                  "own_seeds decides the order; give no other");
  CheckIds(ctx, "owners", owners, num_ranks, "ranks");
  const EpochOrder plain(owners.rows(), options, schedule);
  const int64_t size = options.batch_size, batches = plain.num_batches();
  const int64_t dealt = batches - (options.drop_last ? batches % num_ranks : 0);
  const int64_t total = std::min(batches * size, owners.rows());
  const int64_t places = std::min(dealt * size, total);

  schedule.offsets = NewIds(ctx, "offsets", batches + 1, Use::kLasting);
  schedule.positions = NewIds(ctx, "positions", total, Use::kLasting);
  const auto offsets = View(schedule.offsets), order = View(schedule.positions);
  ForEachPolled(0, batches + 1,
                [&](int64_t i) { offsets[i] = std::min(i * size, total); });
  ForEachPolled(0, total, [&](int64_t i) { order[i] = kEmpty; });

  const Ids owner_of(owners);
  std::vector<int64_t> taken(num_ranks), spare;
  for (int64_t index = 0; index < batches; ++index) {
    PollAt(index);
    for (const int64_t item : plain.Positions(index)) {
      const int64_t owner = owner_of[item], nth = taken[owner]++;
      const int64_t at = (nth / size * num_ranks + owner) * size + nth % size;
      if (index < dealt && at < places) {
        order[at] = item;
      } else {
        spare.push_back(item);
      }
    }
  }
  auto next = spare.begin();
  ForEachPolled(0, total, [&](int64_t i) {
    if (order[i] == kEmpty) order[i] = *next++;
  });
  return schedule;
}

}  // namespace graph::detail
