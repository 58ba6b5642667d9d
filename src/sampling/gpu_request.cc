#include "sampling/gpu_request.h"

#include <algorithm>

#include "runtime/polling.h"
#include "sampling/parallel/request.h"

namespace graph::detail {
namespace {

// A loader leaves edge ids off the GPU unless its own seeds name them.
bool CanExcludeOnGpu(const RequestJob& job, const ExcludedByType& excluded) {
  for (int type = 0; type < job.host.num_edge_types(); ++type) {
    if (job.host.edges[type].csr.edge_ids &&
        !job.placed.edges[type].csr.edge_ids &&
        std::ranges::any_of(excluded[type],
                            [](const RowEdge& e) { return e.id >= 0; })) {
      return false;
    }
  }
  return true;
}

ExcludedByType SortExcluded(const Plan& plan,
                            const std::vector<ExcludedEdge>& edges) {
  ExcludedByType by_type(plan.num_edge_types());
  for (const ExcludedEdge& edge : edges) {
    PollAt(&edge - edges.data());
    if (const std::optional<RowEdge> in_rows = InRows(plan, edge)) {
      by_type[edge.edge_type].push_back(*in_rows);
    }
  }
  for (std::vector<RowEdge>& list : by_type) SortPolled(list);
  return by_type;
}

}  // namespace

Request UploadRequest(StreamContext& ctx, Request request) {
  const auto upload = [&](Array& array) {
    if (array.rows() > 0) array = Upload(ctx, "seeds", array, Use::kScratch);
  };
  for (Array& codes : request.codes) upload(codes);
  for (Array& slots : request.excluded) upload(slots);
  upload(request.root_times);
  return request;
}

Request PlaceRequest(const RequestJob& job) {
  const Seeds& seeds = job.seeds;
  if (!job.placed.resident || (!job.blanks && seeds.excluded.empty())) {
    return UploadRequest(job.ctx, MakeRequest(job.host, seeds, job.key));
  }
  Request request = MakeRequest(job.host, {seeds.nodes, seeds.times}, job.key);
  ExcludedByType excluded = SortExcluded(job.host, seeds.excluded);
  if (!CanExcludeOnGpu(job, excluded)) {
    request.excluded = ExcludedSlots(job.host, seeds.excluded);
    excluded.assign(excluded.size(), {});
  }
  request = UploadRequest(job.ctx, std::move(request));
#ifdef GRAPH_CUDA
  if (job.ctx.backend().is_cuda()) {
    return CudaFinishRequest(job, std::move(request), excluded);
  }
#endif
  return ParallelRequest<HostExecutor>(job, std::move(request))
      .Finish(excluded);
}

}  // namespace graph::detail
