#include "sampling/lazy_index.h"

#include <utility>

#include "runtime/fork.h"
#include "sampling/parallel/index.h"

namespace graph::detail {
namespace {

// What the GPU has already is used again, and the rest goes with the result.
IndexSource UploadSource(StreamContext& ctx, IndexSource source,
                         const Adjacency& placed) {
  const auto upload = [&](Array& array, const Array& there) {
    array = there ? there : Upload(ctx, "index source", array, Use::kLasting);
  };
  Adjacency& adjacency = source.adjacency;
  adjacency.csr.indptr = placed.csr.indptr;
  adjacency.csr.indices = placed.csr.indices;
  if (!source.weights && adjacency.times_on_nodes) adjacency.csr.edge_ids = {};
  upload(adjacency.csr.edge_ids, placed.csr.edge_ids);
  upload(adjacency.times, placed.times);
  upload(source.weights, {});
  return source;
}

void Attach(Adjacency& adjacency, EdgeIndex index) {
  adjacency.by_time = std::move(index.by_time);
  adjacency.sums = std::move(index.sums);
  adjacency.in_time_order = index.in_time_order;
  adjacency.lazy = nullptr;
}

bool IsInTimeOrder(Span<const int64_t> indptr, Span<const uint64_t> by_time) {
  const auto is_reordered = [=](int64_t row) {
    return FindPolled(indptr[row], indptr[row + 1], [=](int64_t slot) {
             return static_cast<uint32_t>(by_time[slot]) != slot - indptr[row];
           }) >= 0;
  };
  return !by_time.empty() && FindPolled(0, indptr.size() - 1, is_reordered) < 0;
}

}  // namespace

EdgeIndex BuildOnGpu(StreamContext& ctx, const IndexSource& source,
                     Span<const int64_t> indptr, int64_t piece) {
#ifdef GRAPH_CUDA
  if (ctx.backend().is_cuda())
    return CudaBuildIndex(ctx, source, indptr, piece);
#endif
  return BuildIndex<HostExecutor>(ctx, source, indptr, piece);
}

LazyIndex::LazyIndex(IndexSource source)
    : num_edges_(source.adjacency.csr.indices.rows()),
      timed_(source.adjacency.times),
      weighted_(source.weights),
      bytes_(8 * num_edges_ * (int{timed_} + int{weighted_})),
      source_(std::move(source)) {}

LazyIndex::LazyIndex(EdgeIndex on_host)
    : num_edges_((on_host.sums ? on_host.sums : on_host.by_time).rows()),
      timed_(on_host.by_time),
      weighted_(on_host.sums),
      bytes_(8 * num_edges_ * (int{timed_} + int{weighted_})),
      on_host_(std::move(on_host)),
      is_on_host_(true) {}

std::optional<IndexSource> LazyIndex::source() const {
  const auto lock = LockShared();
  return source_;
}

const EdgeIndex& LazyIndex::OnHost() {
  if (is_on_host_) return on_host_;
  // Threads that race each build it: a lock held for this long could be
  // inherited by a fork. `from` outlives the lock, so no buffer is freed in it.
  const std::optional<IndexSource> from = source();
  if (!from) return on_host_;
  EdgeIndex built = BuildOnHost(*from);
  built.in_time_order = IsInTimeOrder(View(from->adjacency.csr.indptr),
                                      View<uint64_t>(built.by_time));
  const auto lock = LockShared();
  if (!is_on_host_) on_host_ = built;
  is_on_host_ = true;
  source_.reset();
  return on_host_;
}

EdgeIndex LazyIndex::NewOn(StreamContext& ctx, const Adjacency& placed) {
  if (const std::optional<IndexSource> from = source()) {
    try {
      const IndexSource there = UploadSource(ctx, *from, placed);
      EdgeIndex index =
          BuildOnGpu(ctx, there, View(from->adjacency.csr.indptr));
      ctx.Wait();
      return index;
    } catch (const OutOfMemory&) {
      // The index may still fit without what it is made from.
      ctx.Wait();
    }
  }
  EdgeIndex index{Upload(ctx, "time index", OnHost().by_time, Use::kLasting),
                  Upload(ctx, "weight index", OnHost().sums, Use::kLasting)};
  ctx.Wait();
  return index;
}

EdgeIndex LazyIndex::SharedOn(StreamContext& ctx, const Adjacency& placed) {
  if (const auto found = FindOn(ctx.device())) return *found;
  EdgeIndex index = NewOn(ctx, placed);
  const auto lock = LockShared();
  on_gpus_[&ctx.backend()] = {index.by_time.buffer(), index.sums.buffer()};
  return index;
}

std::optional<EdgeIndex> LazyIndex::FindOn(Device device) const {
  Shared shared;
  {
    const auto lock = LockShared();
    const auto found = on_gpus_.find(&device.backend());
    if (found != on_gpus_.end()) shared = found->second;
  }
  const auto view = [&](const std::shared_ptr<Buffer>& buffer) {
    return buffer ? Array(buffer, {DType::kInt64, num_edges_}, device)
                  : Array();
  };
  EdgeIndex index{view(shared.by_time.lock()), view(shared.sums.lock())};
  if ((timed_ && !index.by_time) || (weighted_ && !index.sums)) return {};
  return index;
}

void IndexOnHost(Plan& plan) {
  for (Adjacency& adjacency : plan.edges) {
    if (adjacency.lazy) Attach(adjacency, adjacency.lazy->OnHost());
  }
}

void IndexOnGpu(StreamContext& ctx, Plan& plan, Sharing sharing) {
  for (Adjacency& adjacency : plan.edges) {
    if (!adjacency.lazy) continue;
    Attach(adjacency, sharing == Sharing::kShared
                          ? adjacency.lazy->SharedOn(ctx, adjacency)
                          : adjacency.lazy->NewOn(ctx, adjacency));
  }
  plan.resident = true;
}

}  // namespace graph::detail
