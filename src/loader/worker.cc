#include "loader/worker.h"

#include <utility>

namespace graph::detail {
namespace {

template <typename Visit>
void ForEachArray(Batch& batch, Visit visit) {
  const auto if_present = [&](Array& array) {
    if (array) visit(array);
  };
  for (Subgraph::Nodes& nodes : batch.subgraph.nodes) {
    if_present(nodes.ids);
    if_present(nodes.roots);
  }
  for (Subgraph::Edges& edges : batch.subgraph.edges) {
    if_present(edges.index);
    if_present(edges.ids);
  }
  if_present(batch.subgraph.walks);
  for (auto* list : {&batch.input_ids, &batch.label_index, &batch.features}) {
    for (Array& array : *list) if_present(array);
  }
}

}  // namespace

Batch Built::HandOver(Device device, Stream stream) && {
  if (ready) {
    device.backend().After(stream, *ready);
    ForEachArray(batch,
                 [&](Array& array) { array.buffer()->ReleaseOn(stream); });
  }
  return std::move(batch);
}

Worker::Worker(const LoaderOptions& options, SharedPools pools,
               Counters& counters)
    : counters_(counters),
      pools_(std::move(pools)),
      host_({Device(), nullptr, options.allocator, pools_.host}) {
  if (options.device.is_cpu()) return;
  gpu_.emplace(StreamOptions{options.device,
                             options.device.backend().LeaseStream(),
                             options.allocator});
  host_.SetOutputPool(pools_.pinned);
}

Worker::~Worker() {
  if (!gpu_) return;
  Backend& backend = gpu_->backend();
  Stream stream = gpu_->stream();
  gpu_.reset();
  backend.ReturnStream(stream);
}

void Worker::CancelOn(const std::atomic<bool>* flag) {
  host_.CancelOn(flag);
  stream_context().CancelOn(flag);
}

Built Worker::Build(const PlacedInputs& inputs, const Source& source,
                    Span<const int64_t> positions, BatchKey key) {
  try {
    return BuildOrThrow(inputs, source, positions, key);
  } catch (const std::bad_alloc&) {
    // What the failed batch grew would otherwise starve the next one.
    host_.Trim();
    if (gpu_) gpu_->Trim();
    throw;
  }
}

Built Worker::BuildOrThrow(const PlacedInputs& inputs, const Source& source,
                           Span<const int64_t> positions, BatchKey key) {
  Built built;
  Batch& batch = built.batch;
  batch.index = key.index;
  batch.features.resize(inputs.features.size());

  StageTimer seeds(host_, "seeds", counters_.seeds);
  Drawn drawn = source.Draw(*inputs.host, positions, key);
  batch.input_ids = std::move(drawn.input_ids);
  batch.label_index = std::move(drawn.label_index);
  seeds.Finish();

  const bool on_host = inputs.topology == Placement::kHost;
  StreamContext& sampling = on_host ? host_ : stream_context();
  StageTimer sample(sampling, "sample", counters_.sample);
  batch.subgraph =
      Sample(sampling, *inputs.host, inputs.placed, drawn.seeds, key);
  for (const int type : inputs.without_ids) {
    sampling.Keep(std::exchange(batch.subgraph.edges[type].ids, {}).buffer());
  }
  sample.Finish();

  if (on_host) Gather(host_, inputs, batch);
  if (gpu_) {
    // Frees the pinned buffers of the batch before, and so bounds them.
    if (on_host) gpu_->Wait();
    Transfer(batch);
    Gather(*gpu_, inputs, batch);
    WidenOnGpu(inputs, batch);
    built.ready = gpu_->backend().Record(gpu_->stream());
  }
  ++counters_.batches;
  return built;
}

void Worker::Gather(StreamContext& ctx, const PlacedInputs& inputs,
                    Batch& batch) {
  if (inputs.features.empty()) return;
  StageTimer timer(ctx, "gather", counters_.gather);
  for (size_t i = 0; i < inputs.features.size(); ++i) {
    const PlacedFeature& feature = inputs.features[i];
    if (feature.table.device() != ctx.device()) continue;
    const int type = feature.given.type;
    const Array& ids = feature.given.on_edges ? batch.subgraph.edges[type].ids
                                              : batch.subgraph.nodes[type].ids;
    batch.features[i] =
        feature.given.widen && !gpu_
            ? GatherWidened(ctx, feature.table, ids, *feature.given.widen)
            : GatherRows(ctx, feature.table, ids, feature.cache);
    if (feature.cache.rows) counters_.cache_lookups += ids.rows();
    if (feature.placement == Placement::kPinned) {
      counters_.bytes_moved += batch.features[i].shape().bytes();
    }
  }
  timer.Finish();
}

// Last of all, so that only narrow rows cross to the GPU.
void Worker::WidenOnGpu(const PlacedInputs& inputs, Batch& batch) {
  for (size_t i = 0; i < inputs.features.size(); ++i) {
    const std::optional<Encoding> encoding = inputs.features[i].given.widen;
    if (!encoding) continue;
    StageTimer timer(stream_context(), "gather", counters_.gather);
    batch.features[i] =
        WidenRows(stream_context(), batch.features[i], *encoding);
    timer.Finish();
  }
}

void Worker::Transfer(Batch& batch) {
  StageTimer timer(stream_context(), "transfer", counters_.transfer);
  ForEachArray(batch, [&](Array& array) {
    if (!array.device().is_cpu()) return;
    counters_.bytes_moved += array.shape().bytes();
    array = Upload(stream_context(), "batch", array);
  });
  timer.Finish();
}

}  // namespace graph::detail
