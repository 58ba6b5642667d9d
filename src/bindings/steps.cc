#include "sampling/cpu/steps.h"

#include <tuple>

#include "bindings/bindings.h"

namespace graph::bindings {

void BindSteps(py::module_& module) {
  module.def(
      "pick",
      [](Context& context, const Sampler& sampler, const Array& nodes,
         int edge_type, int64_t fanout, uint64_t key) {
        const detail::PickedEdges picks =
            detail::PickOnce(context.stream_context(), *sampler.plan(),
                             {nodes, edge_type, fanout, key});
        return std::tuple(picks.neighbors, picks.rows, picks.edge_ids);
      },
      ReleasesGil());
  module.def(
      "relabel",
      [](Context& context, const Array& known, const Array& ids) {
        const detail::Relabelled result =
            detail::RelabelOnce(context.stream_context(), known, ids);
        return std::tuple(result.nodes, result.local_ids);
      },
      ReleasesGil());
}

}  // namespace graph::bindings
