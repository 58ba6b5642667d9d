#include "graph/sampler.h"

#include "sampling/driver.h"

namespace graph {
namespace detail {
namespace {

void UploadRequest(StreamContext& ctx, Request& request) {
  const auto upload = [&](Array& array) {
    if (array.rows() > 0) array = Upload(ctx, "seeds", array, Use::kScratch);
  };
  for (Array& codes : request.codes) upload(codes);
  for (Array& slots : request.excluded) upload(slots);
  upload(request.root_times);
}

void CheckWalkStarts(const Plan& plan, const Request& request) {
  const int type = plan.graph.src_type(plan.walk->metapath[0]);
  GRAPH_CHECK_ARG(request.codes[type].rows() == request.num_roots,
                  "seeds has nodes of another type than the metapath starts "
                  "from; give only that type");
  CheckBatchSize(request.num_roots * (plan.walk->length + 1));
}

}  // namespace

Subgraph Sample(StreamContext& ctx, const Plan& host, const Plan& placed,
                const Seeds& seeds, BatchKey key) {
  Request request = MakeRequest(host, seeds, key);
  if (host.walk) CheckWalkStarts(host, request);
  UploadRequest(ctx, request);
  const Driver& driver = DriverOf(ctx);
  Subgraph subgraph = driver.Expand(ctx, placed, request);
  if (IsChecked()) CheckSubgraph(ctx, host, subgraph);
  if (host.options.subgraph == SubgraphKind::kBidirectional) {
    driver.AddReverses(ctx, placed, subgraph);
  }
  if (host.walk) subgraph.walks = driver.Walk(ctx, placed, request);
  return subgraph;
}

}  // namespace detail

Sampler::Sampler(detail::Plan plan)
    : host_(std::make_shared<detail::Plan>(std::move(plan))), placed_(host_) {}

Sampler Sampler::Neighbors(const Graph& graph, NeighborOptions options) {
  return Sampler(detail::PlanNeighbors(graph, std::move(options)));
}

Sampler Sampler::Walks(const Graph& graph, WalkOptions options) {
  return Sampler(detail::PlanWalks(graph, std::move(options)));
}

Sampler Sampler::To(Context& context) const {
  auto plan = std::make_shared<detail::Plan>(*host_);
  plan->ForEachArray([&](Array& array) { array = array.To(context); });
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
      detail::Sample(context.stream_context(), *host_, *placed, seeds, key);
  context.stream_context().Keep(placed);
  return subgraph;
}

}  // namespace graph
