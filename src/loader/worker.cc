#include "loader/worker.h"

#include <utility>

#include "array/distinct.h"
#include "array/ragged.h"
#include "loader/outputs.h"
#include "sampling/driver.h"
#include "sampling/method.h"

namespace graph::detail {
namespace {

template <typename Visit>
void ForEachArray(Batch& batch, Subgraph& subgraph, Visit visit) {
  const auto each = [&](auto&... arrays) {
    ((arrays ? visit(arrays) : void()), ...);
  };
  const auto each_in = [&](std::vector<Array>& list) {
    for (Array& array : list) each(array);
  };
  for (Subgraph::Nodes& nodes : subgraph.nodes)
    each(nodes.ids, nodes.roots, nodes.mask, nodes.times);
  for (Subgraph::Edges& edges : subgraph.edges) {
    each(edges.index, edges.ids, edges.indices, edges.mask);
    each(edges.visits, edges.weights);
    each_in(edges.indptr);
  }
  each(subgraph.walks);
  each_in(batch.input_ids);
  each_in(batch.label_index);
  for (LinkExtras& extras : batch.link_extras) {
    each(extras.historical, extras.hard, extras.shared_index,
         extras.shared_is_positive, extras.shared_log_q);
  }
  each_in(batch.features);
  each_in(batch.feature_offsets);
  each_in(batch.distinct_ids);
  each_in(batch.inverse);
  for (std::vector<Array>& by_type : batch.aggregated) each_in(by_type);
}

void DropUnreadIds(StreamContext& ctx, const PlacedInputs& inputs,
                   Subgraph& subgraph) {
  for (const int type : inputs.without_ids) {
    ctx.Keep(std::exchange(subgraph.edges[type].ids, {}).buffer());
  }
}

// Reads the first row for each -1, and then clears it.
template <typename Gather>
Array GatherWithGaps(StreamContext& ctx, Array table, const Array& ids,
                     Gather gather) {
  if (table.rows() == 0) {
    table = NewArray(ctx, "stand-in row",
                     {table.dtype(), 1, table.shape().cols}, Use::kScratch);
  }
  Array rows = gather(table, DriverOf(ctx).CloseGaps(ctx, ids));
  if (rows.shape().bytes() > 0) DriverOf(ctx).ZeroGaps(ctx, ids, rows);
  return rows;
}

}  // namespace

Batch Built::HandOver(Device device, Stream stream) && {
  if (ready) device.backend().After(stream, *ready);
  if (!device.is_cpu()) {
    ForEachArray(batch, batch.subgraph,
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

Built Worker::Build(const PlacedInputs& inputs, const Source& source,
                    Span<const int64_t> positions, BatchKey key,
                    EdgeLayout layout) try {
  Draft draft{inputs, key, OutputOf(inputs, layout)};
  Batch& batch = draft.built.batch;
  batch.index = key.index;
  batch.features.resize(inputs.features.size());
  if (draft.output.outermost) batch.aggregated.resize(inputs.features.size());

  StageTimer timer(host_, "seeds", counters_.seeds);
  const auto draw = [&] { return source.Draw(*inputs.host, positions, key); };
  std::optional<Blanks> blanks;
  if (inputs.negatives && inputs.negatives->source == &source) {
    draft.blanks = &blanks.emplace(
        Blanks{*inputs.negatives, batch.input_ids, batch.label_index, draw});
  }
  Drawn drawn =
      blanks ? source.DrawWithBlanks(*inputs.host, positions, key) : draw();
  draft.seeds = std::move(drawn.seeds);
  batch.input_ids = std::move(drawn.input_ids);
  batch.label_index = std::move(drawn.label_index);
  batch.link_extras = std::move(drawn.link_extras);
  timer.Finish();

  if (inputs.topology == Placement::kHost) {
    SampleOnHost(draft);
  } else {
    SampleOnGpu(draft);
  }
  Finish(draft);
  return std::move(draft.built);
} catch (const std::bad_alloc&) {
  // What the failed batch grew would otherwise starve the next one.
  host_.Trim();
  if (gpu_) gpu_->Trim();
  throw;
} catch (const std::runtime_error&) {
  // A launch that failed may have left the driver's tables half cleared.
  if (gpu_) gpu_->Trim();
  throw;
}

void Worker::SampleOnHost(Draft& draft) {
  RunSampler(host_, draft);
  DropUnreadIds(host_, draft.inputs, draft.sampled.subgraph);
  Gather(host_, draft);
  if (!gpu_) return;
  gpu_->Wait();  // Frees the pinned buffers of the batch before, and so bounds
                 // them.
  Transfer(draft);
  Gather(*gpu_, draft);
  draft.built.ready = gpu_->backend().Record(gpu_->stream());
}

void Worker::SampleOnGpu(Draft& draft) {
  constexpr int64_t kTimedEvery = 16;
  StreamContext& ctx = stream_context();
  // The first batch is cold, so the second is timed too.
  const int64_t nth = gpu_batches_++;
  const BatchScope scope(ctx, nth == 0 || nth % kTimedEvery == 1);
  Transfer(draft);
  RunSampler(ctx, draft);
  Gather(ctx, draft);
  if (draft.sampled.settled()) {
    draft.built.ready = ctx.backend().Record(ctx.stream());
  } else {
    ctx.LaunchDeferred();
    draft.sampled.Settle();
  }
  DropUnreadIds(ctx, draft.inputs, draft.sampled.subgraph);
}

void Worker::RunSampler(StreamContext& ctx, Draft& draft) {
  const PlacedInputs& inputs = draft.inputs;
  StageTimer timer(ctx, "sample", counters_.sample);
  draft.sampled = Sample(ctx, *inputs.host, inputs.placed, draft.seeds,
                         draft.key, draft.output, draft.blanks);
  if (inputs.ladder) {
    DriverOf(ctx).Pad(ctx, inputs.placed,
                      inputs.ladder->Fit(draft.sampled.subgraph),
                      draft.sampled);
  }
  if (inputs.distinct) FindDistinctNodes(ctx, draft);
  timer.Finish();
}

void Worker::FindDistinctNodes(StreamContext& ctx, Draft& draft) {
  std::vector<Array> ids;
  for (const Subgraph::Nodes& nodes : draft.sampled.subgraph.nodes) {
    ids.push_back(nodes.ids);
  }
  for (const Distinct& found : FindDistinct(ctx, ids)) {
    draft.built.batch.distinct_ids.push_back(found.ids);
    draft.built.batch.inverse.push_back(found.inverse);
  }
}

RowIndex Worker::RowsOf(const Feature& feature, const Draft& draft) {
  if (feature.on_edges) return draft.sampled.EdgeRows(feature.type);
  if (!draft.inputs.distinct) return draft.sampled.NodeRows(feature.type);
  return draft.built.batch.distinct_ids[feature.type];
}

void Worker::GatherRaggedTables(StreamContext& ctx, Draft& draft) {
  const std::vector<PlacedFeature>& features = draft.inputs.features;
  std::vector<size_t> places;
  std::vector<RaggedJob> jobs;
  for (size_t i = 0; i < features.size(); ++i) {
    const PlacedFeature& feature = features[i];
    if (!feature.offsets || feature.table.device() != ctx.device()) continue;
    places.push_back(i);
    jobs.push_back(
        {{feature.table, feature.offsets}, RowsOf(feature.given, draft).ids});
  }
  if (jobs.empty()) return;
  Batch& batch = draft.built.batch;
  batch.feature_offsets.resize(features.size());
  const std::vector<Ragged> rows = GatherRagged(ctx, jobs);
  for (size_t n = 0; n < rows.size(); ++n) {
    batch.features[places[n]] = rows[n].values;
    batch.feature_offsets[places[n]] = rows[n].offsets;
  }
}

void Worker::Gather(StreamContext& ctx, Draft& draft) {
  const PlacedInputs& inputs = draft.inputs;
  if (inputs.features.empty()) return;
  Batch& batch = draft.built.batch;
  // Rows from the host are widened last of all, so that they cross narrow.
  const bool widens = &ctx == &stream_context();
  StageTimer timer(ctx, "gather", counters_.gather);
  GatherRaggedTables(ctx, draft);  // First, as it waits for all before it.
  for (size_t i = 0; i < inputs.features.size(); ++i) {
    const Feature& given = inputs.features[i].given;
    if (given.offsets) continue;
    const Array& table = inputs.features[i].table;
    const RowCache& cache = inputs.features[i].cache;
    Array& rows = batch.features[i];
    if (table.device() != ctx.device()) {
      if (given.widen && widens) rows = WidenRows(ctx, rows, *given.widen);
      continue;
    }
    const auto gather = [&](const Array& from, const RowIndex& index) {
      return given.widen && widens
                 ? GatherWidened(ctx, from, index, *given.widen, cache)
                 : GatherRows(ctx, from, index, cache);
    };
    const RowIndex index = RowsOf(given, draft);
    rows = inputs.host->method->HasGaps()
               ? GatherWithGaps(ctx, table, index.ids, gather)
               : gather(table, index);
    if (!given.aggregate) continue;
    batch.aggregated[i].resize(inputs.placed.num_edge_types());
    for (int type = 0; type < inputs.placed.num_edge_types(); ++type) {
      if (inputs.placed.edges[type].neighbor_type != given.type) continue;
      Segments& segments = draft.sampled.outermost[type];
      segments.indptr = Upload(ctx, "indptr", segments.indptr, Use::kScratch);
      segments.index =
          Upload(ctx, "outermost sources", segments.index, Use::kScratch);
      batch.aggregated[i][type] =
          ReduceRows(ctx, table, given.aggregate->encoding, segments,
                     given.aggregate->reduction, cache);
    }
  }
  timer.Finish();
}

void Worker::Transfer(Draft& draft) {
  StageTimer timer(stream_context(), "transfer", counters_.transfer);
  ForEachArray(draft.built.batch, draft.sampled.subgraph, [&](Array& array) {
    counters_.bytes_moved += array.shape().bytes();
    array = Upload(stream_context(), "batch", array);
  });
  timer.Finish();
}

// Cuts the rows that were sized to bounds, and counts those that were read.
void Worker::Finish(Draft& draft) {
  Batch& batch = draft.built.batch;
  const Sampled& sampled = draft.sampled;
  for (size_t i = 0; i < batch.features.size(); ++i) {
    const PlacedFeature& feature = draft.inputs.features[i];
    int64_t read = feature.offsets ? batch.features[i].rows()
                                   : RowsOf(feature.given, draft).ids.rows();
    batch.features[i] = batch.features[i].Slice(0, read);
    for (size_t type = 0;
         feature.given.aggregate && type < sampled.outermost.size(); ++type) {
      Array& rows = batch.aggregated[i][type];
      if (!rows) continue;
      rows = rows.Slice(
          0, sampled.NodeRows(draft.inputs.placed.edges[type].row_type)
                 .ids.rows());
      read += sampled.outermost_sizes[type];
    }
    if (feature.cache.rows) counters_.cache_lookups += read;
    if (feature.placement == Placement::kPinned) {
      counters_.bytes_moved += read * feature.table.shape().row_bytes();
    }
  }
  batch.subgraph = std::move(draft.sampled.subgraph);
  ++counters_.batches;
}

}  // namespace graph::detail
