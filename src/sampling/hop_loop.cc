#include "sampling/hop_loop.h"

namespace graph::detail {

void HopLoop::Step() {
  const int index = next_hop_++;
  const Hop hop{index, index < job_.hops_kept(),
                index + 1 == job_.hops_kept() && !induced()};
  driver_.BeginHop(hop);
  for (int type = 0; type < job_.plan.num_edge_types(); ++type) {
    while (driver_.Pick(type)) {
      if (hop.relabelled) driver_.Relabel(type);
      Poll();
    }
  }
  driver_.EndHop();
  job_.ctx.EndStage("pick and relabel");
}

Sampled HopLoop::Finish() {
  while (hops_left() > 0) Step();
  return induced() ? driver_.WriteInduced() : driver_.WritePicks();
}

}  // namespace graph::detail
