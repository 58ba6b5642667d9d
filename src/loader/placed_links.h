#pragma once

#include <vector>

#include "loader/placed_inputs.h"

namespace graph::detail {

/// Gives the GPU that has a loader's topology in its memory what the loader's
/// links need: the inputs of negatives, and edge ids that exclusions name.
class LinkPlacer {
 public:
  /// Comes after all else is placed. What would take more than half of the
  /// free memory stays on the host, and so does the work that reads it. Waits.
  void Place(StreamContext& ctx, const Source& source, PlacedInputs& inputs);

 private:
  bool TryToMove(StreamContext& ctx, const std::vector<Array*>& arrays);

  std::vector<Array> held_;  // So that an update need not copy them again.
};

}  // namespace graph::detail
