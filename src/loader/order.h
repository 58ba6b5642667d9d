#pragma once

#include <vector>

#include "graph/loader.h"

namespace graph::detail {

/// Which items each batch of an epoch has. It is fixed for good, and no batch
/// needs another to be computed first.
class EpochOrder {
 public:
  /// @throws std::invalid_argument, std::out_of_range for a bad schedule.
  EpochOrder(int64_t num_items, const LoaderOptions& options,
             const Schedule& schedule);

  int64_t num_batches() const { return num_batches_; }
  std::vector<int64_t> Positions(int64_t index) const;

  /// How many batches the schedule has, and the index of the nth of them.
  int64_t num_scheduled() const;
  int64_t IndexOf(int64_t nth) const;

 private:
  int64_t num_items_, batch_size_, num_batches_;
  int64_t first_, step_, count_;
  std::optional<BatchKey> shuffle_;
  Array positions_, offsets_;
};

}  // namespace graph::detail
