#include "loader/loader_state.h"

#include "loader/outputs.h"
#include "runtime/fork.h"
#include "sampling/driver.h"
#include "sampling/lazy_index.h"

namespace graph::detail {
namespace {

constexpr int kMostWorkers = 1024;

LoaderOptions Checked(LoaderOptions options) {
  GRAPH_CHECK_ARG(options.batch_size >= 1 && options.batch_size <= INT32_MAX,
                  "batch_size is ", options.batch_size, "; use 1 to 2^31 - 1");
  GRAPH_CHECK_ARG(
      options.num_workers >= 0 && options.num_workers <= kMostWorkers,
      "num_workers is ", options.num_workers, "; use 0 to ", kMostWorkers);
  GRAPH_CHECK_ARG(options.prefetch >= 0, "prefetch is ", options.prefetch,
                  "; it must not be negative");
  GRAPH_CHECK_ARG(options.cache_bytes >= 0, "cache_bytes is ",
                  options.cache_bytes, "; it must not be negative");
  if (options.prefetch == 0) options.prefetch = 2 * options.num_workers;
  return options;
}

// Seeds are checked against one graph and used on another's sampler.
void CheckSameShape(const Graph& a, const Graph& b) {
  bool same = a.num_node_types() == b.num_node_types() &&
              a.num_edge_types() == b.num_edge_types();
  for (int type = 0; same && type < a.num_node_types(); ++type) {
    same = a.num_nodes(type) == b.num_nodes(type);
  }
  GRAPH_CHECK_ARG(same,
                  "the seeds and the sampler were made for different graphs; "
                  "make both for one");
}

}  // namespace

LoaderState::Lease::Lease(LoaderState& state, const Event* start)
    : state_(state) {
  {
    const auto lock = LockShared();
    if (!state.idle_.empty()) {
      worker_ = std::move(state.idle_.back());
      state.idle_.pop_back();
    }
  }
  if (!worker_) {
    worker_ =
        std::make_unique<Worker>(state.options_, state.pools_, state.counters_);
  }
  StreamContext& ctx = worker_->stream_context();
  if (start != nullptr) ctx.backend().After(ctx.stream(), *start);
}

LoaderState::Lease::~Lease() {
  if (!worker_) return;
  try {
    worker_->stream_context().Wait();
  } catch (const std::exception&) {
    return;  // The GPU has failed, and the next call on it will say so.
  }
  const auto lock = LockShared();
  if (std::ssize(state_.idle_) <= state_.options_.num_workers) {
    state_.idle_.push_back(std::move(worker_));
  }
}

LoaderState::LoaderState(SeedSource seeds, LoaderOptions options)
    : seeds_(std::move(seeds)),
      options_(Checked(std::move(options))),
      layout_(options_.layout),
      pools_{MakePool(Memory::kHost, {}),
             MakePool(Memory::kPinned,
                      {options_.device, nullptr, options_.allocator})},
      placer_(options_.topology) {
  if (options_.device.is_cpu()) return;
  lasting_.emplace(StreamOptions{options_.device,
                                 options_.device.backend().LastingStream(),
                                 options_.allocator});
}

EpochOrder LoaderState::Order(const Schedule& schedule) const {
  return {source().Size(options_.batch_size), options_, schedule};
}

std::shared_ptr<const PlacedInputs> LoaderState::inputs() const {
  const auto lock = LockShared();
  if (!inputs_) Fail<std::runtime_error>("the loader's last Update failed");
  return inputs_;
}

void LoaderState::Publish(std::shared_ptr<const PlacedInputs> inputs) {
  const auto lock = LockShared();
  inputs_.swap(inputs);
}

void LoaderState::Update(const Sampler& sampler,
                         const std::vector<Feature>& features) {
  CheckSameShape(source().graph(), sampler.plan()->graph);
  auto inputs =
      std::make_shared<PlacedInputs>(MakeInputs(sampler, features, options_));
  CheckOutput(*inputs, layout_, options_.pad);
  source().Prepare(*inputs->host);
  if (options_.pad) inputs->ladder = LadderFor(*inputs);
  if (options_.device.is_cpu()) {
    IndexOnHost(inputs->placed);
  } else {
    // Stale copies go before their successors come, so both need not fit.
    const auto kept = Placer::Reusable(options_.device, *inputs);
    Publish(nullptr);
    caches_.DropStale(*inputs);
    placer_.Place(*lasting_, *inputs);
    caches_.Build(*lasting_, *inputs, options_.cache_bytes, Trials(*inputs));
    link_placer_.Place(*lasting_, source(), *inputs);
    lasting_->Trim();
  }
  Publish(std::move(inputs));
}

void LoaderState::SetLayout(EdgeLayout layout) {
  CheckOutput(*inputs(), layout, options_.pad);
  layout_ = layout;
}

Subgraph LoaderState::SampleTrial(const Plan& plan,
                                  const std::vector<int64_t>& positions,
                                  int64_t index, Output output) const {
  const BatchKey key = KeyOf(kTrialEpoch, index);
  StreamContext ctx;
  return Sample(ctx, plan, plan,
                source().Draw(plan, SpanOf(positions), key).seeds, key, output)
      .subgraph;
}

CacheBuilder::Trial LoaderState::Trials(const PlacedInputs& inputs) const {
  if (options_.cache_fill != CacheFill::kPresample) return nullptr;
  return [this, plan = inputs.host](int64_t index) -> std::optional<Subgraph> {
    const EpochOrder order = Order({kTrialEpoch});
    if (index >= order.num_batches()) return std::nullopt;
    return SampleTrial(*plan, order.Positions(index), index);
  };
}

// The trials are whole batches, spread over the epoch in case it is in order.
std::shared_ptr<const SizeLadder> LoaderState::LadderFor(
    const PlacedInputs& inputs) {
  constexpr int64_t kCount = 8;
  const Output output = OutputOf(inputs, EdgeLayout::kCoo);
  if (padding_.plan.lock() == inputs.host &&
      padding_.outermost == output.outermost) {
    return padding_.ladder;
  }
  const EpochOrder order = Order({kTrialEpoch});
  const int64_t whole =
      source().Size(options_.batch_size) / options_.batch_size;
  std::vector<Subgraph> trials;
  for (int64_t nth = 0; nth < kCount; ++nth) {
    const std::vector<int64_t> positions =
        order.num_batches() > 0 ? order.Positions(nth * whole / kCount)
                                : std::vector<int64_t>();
    trials.push_back(SampleTrial(*inputs.host, positions, nth, output));
  }
  padding_ = {inputs.host, output.outermost,
              std::make_shared<SizeLadder>(inputs.host->graph, trials)};
  return padding_.ladder;
}

Batch LoaderState::BuildNow(const Source& source,
                            const std::vector<int64_t>& positions, BatchKey key,
                            Stream stream) {
  const auto start = std::chrono::steady_clock::now();
  const std::shared_ptr<const PlacedInputs> current = inputs();
  CheckSameShape(source.graph(), current->host->graph);
  const Lease worker(*this, options_.device.backend().Record(stream).get());
  Batch batch = worker->Build(*current, source, SpanOf(positions), key, layout_)
                    .HandOver(options_.device, stream);
  counters_.wait += SecondsSince(start);
  return batch;
}

LoaderStats LoaderState::Stats() {
  const Lease worker(*this);
  const auto [hits, saved] = caches_.ReadHits(worker->stream_context());
  const Counters& c = counters_;
  return {c.batches,
          c.seeds,
          c.sample,
          c.gather,
          c.transfer,
          c.wait,
          c.bytes_moved - saved,
          c.cache_lookups,
          hits};
}

}  // namespace graph::detail
