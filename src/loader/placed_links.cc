#include "loader/placed_links.h"

#include <utility>

#include "loader/residence.h"

namespace graph::detail {

void LinkPlacer::Place(StreamContext& ctx, const Source& source,
                       PlacedInputs& inputs) {
  const std::vector<Array> before = std::exchange(held_, {});
  if (!inputs.placed.resident) return;
  for (const int type : inputs.without_ids) {
    Array ids = inputs.host->edges[type].csr.edge_ids;
    if (ids && source.ExcludesById(type) && TryToMove(ctx, {&ids})) {
      inputs.placed.edges[type].csr.edge_ids = ids;
    }
  }
  std::optional<NegativeInputs> negatives = source.Negatives(*inputs.host);
  if (negatives && TryToMove(ctx, negatives->Arrays())) {
    inputs.negatives = std::move(negatives);
  }
}

bool LinkPlacer::TryToMove(StreamContext& ctx,
                           const std::vector<Array*>& arrays) {
  size_t bytes = 0;
  for (const Array* array : arrays) {
    if (!FindResident(ctx.device(), {*array}, Placement::kDevice)) {
      bytes += array->shape().bytes();
    }
  }
  if (bytes > 0 && bytes > ctx.backend().FreeBytes() / 2) return false;
  try {
    for (Array* array : arrays) {
      *array = MakeResident(ctx, {*array}, Placement::kDevice, PinLimit::kNone);
    }
  } catch (const OutOfMemory&) {
    return false;
  }
  for (const Array* array : arrays) held_.push_back(*array);
  return true;
}

}  // namespace graph::detail
