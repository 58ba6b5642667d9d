// The forms that a loader's options ask of its batches.
#pragma once

#include "loader/placed_inputs.h"
#include "sampling/sampled.h"

namespace graph::detail {

/// @throws std::invalid_argument if the sampler cannot give what is asked.
void CheckOutput(const PlacedInputs& inputs, EdgeLayout layout, bool pad);

Output OutputOf(const PlacedInputs& inputs, EdgeLayout layout);

}  // namespace graph::detail
