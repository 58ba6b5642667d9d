#include "loader/order.h"

#include <algorithm>

#include "array/kernels.h"
#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/key.h"

namespace graph::detail {

EpochOrder::EpochOrder(int64_t num_items, const LoaderOptions& options,
                       const Schedule& schedule)
    : num_items_(num_items),
      batch_size_(options.batch_size),
      num_batches_(num_items / batch_size_ +
                   (!options.drop_last && num_items % batch_size_ > 0)),
      first_(schedule.first),
      step_(schedule.step),
      count_(schedule.count) {
  GRAPH_CHECK_ARG(first_ >= 0 && step_ >= 1, "first is ", first_,
                  " and step is ", step_, "; use at least 0 and 1");
  if (options.shuffle) shuffle_ = BatchKey{options.random_seed, schedule.epoch};
  if (!schedule.positions) return;
  positions_ = CopyChecked("positions", schedule.positions, num_items, "seeds");
  offsets_ = CopyChecked("offsets", schedule.offsets, positions_.rows() + 1,
                         "offsets into positions");
  GRAPH_CHECK_ARG(offsets_.rows() > 0 && std::ranges::is_sorted(View(offsets_)),
                  "offsets must have an entry, and never decrease");
  num_batches_ = offsets_.rows() - 1;
}

int64_t EpochOrder::num_scheduled() const {
  if (count_ >= 0 && num_batches_ > 0) return count_;
  return first_ < num_batches_ ? (num_batches_ - first_ - 1) / step_ + 1 : 0;
}

int64_t EpochOrder::IndexOf(int64_t nth) const {
  return static_cast<int64_t>((first_ + static_cast<__int128_t>(nth) * step_) %
                              num_batches_);
}

std::vector<int64_t> EpochOrder::Positions(int64_t index) const {
  if (positions_) {
    const int64_t* all = View(positions_).data();
    return {all + View(offsets_)[index], all + View(offsets_)[index + 1]};
  }
  const int64_t begin = index * batch_size_;
  const int64_t count = std::min(batch_size_, num_items_ - begin);
  RequireHostMemory(8.0 * static_cast<double>(count), "the batch");
  const Key key(shuffle_.value_or(BatchKey{}), Purpose::kShuffle);
  std::vector<int64_t> positions(count);
  for (int64_t i = 0; i < count; ++i) {
    PollAt(i);
    positions[i] = shuffle_ ? Permuted(key, num_items_, begin + i) : begin + i;
  }
  return positions;
}

}  // namespace graph::detail
