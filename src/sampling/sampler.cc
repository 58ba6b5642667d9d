#include "graph/sampler.h"

#include "sampling/driver.h"
#include "sampling/gpu_request.h"
#include "sampling/lazy_index.h"
#include "sampling/method.h"

namespace graph {
namespace detail {

Sampled Sample(StreamContext& ctx, const Plan& host, const Plan& placed,
               const Seeds& seeds, BatchKey key, Output output,
               const Blanks* blanks) {
  const Request request = PlaceRequest({ctx, host, placed, seeds, key, blanks});
  output.may_be_unsettled &= !IsChecked();
  return host.method->Sample({ctx, placed, request, output});
}

Sampler SamplerOf(Plan plan) { return Sampler(std::move(plan)); }

}  // namespace detail

Sampler::Sampler(detail::Plan plan)
    : host_(std::make_shared<detail::Plan>(std::move(plan))), placed_(host_) {}

Sampler Sampler::Neighbors(const Graph& graph, NeighborOptions options) {
  return Sampler(detail::PlanNeighbors(graph, std::move(options)));
}

Sampler Sampler::Walks(const Graph& graph, WalkOptions options) {
  return Sampler(detail::PlanWalks(graph, std::move(options)));
}

Sampler Sampler::Importance(const Graph& graph, ImportanceOptions options) {
  return Sampler(detail::PlanImportance(graph, std::move(options)));
}

Sampler Sampler::Histories(const Graph& graph, const HistoryOptions& options) {
  return Sampler(detail::PlanHistories(graph, options));
}

Sampler Sampler::To(Context& context) const {
  auto plan = std::make_shared<detail::Plan>(*host_);
  plan->ForEachArray([&](Array& array) { array = array.To(context); });
  if (!context.device().is_cpu()) {
    detail::IndexOnGpu(context.stream_context(), *plan, detail::Sharing::kOwn);
  }
  plan->device = context.device();
  Sampler moved = *this;
  moved.placed_ = std::move(plan);
  return moved;
}

Subgraph Sampler::Sample(Context& context, const Seeds& seeds,
                         BatchKey key) const {
  const auto& placed = context.device().is_cpu() ? host_ : placed_;
  GRAPH_CHECK_ARG(placed->device == context.device(), "the context is on ",
                  context.device().name(), " and the sampler on ",
                  placed->device.name(), "; call To first");
  Subgraph subgraph =
      detail::Sample(context.stream_context(), *host_, *placed, seeds, key)
          .subgraph;
  context.stream_context().Keep(placed);
  return subgraph;
}

}  // namespace graph
