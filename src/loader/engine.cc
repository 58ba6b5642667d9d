#include "loader/engine.h"

#include "runtime/fork.h"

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

Engine::Lease::Lease(Engine& engine, const Event* start) : engine_(engine) {
  {
    const auto lock = LockShared();
    if (!engine.idle_.empty()) {
      worker_ = std::move(engine.idle_.back());
      engine.idle_.pop_back();
    }
  }
  if (!worker_) {
    worker_ = std::make_unique<Worker>(engine.options_, engine.pools_,
                                       engine.counters_);
  }
  Lane& lane = worker_->lane();
  if (start != nullptr) lane.backend().After(lane.stream(), *start);
}

Engine::Lease::~Lease() {
  if (!worker_) return;
  worker_->CancelOn(nullptr);
  try {
    worker_->lane().Wait();
  } catch (const std::exception&) {
    return;  // The card has failed, and the next call on it will say so.
  }
  const auto lock = LockShared();
  if (std::ssize(engine_.idle_) <= engine_.options_.num_workers) {
    engine_.idle_.push_back(std::move(worker_));
  }
}

Engine::Engine(SeedSource seeds, LoaderOptions options)
    : seeds_(std::move(seeds)),
      options_(Checked(std::move(options))),
      pools_{MakePool(Memory::kHost, {}),
             MakePool(Memory::kPinned,
                      {options_.device, nullptr, options_.allocator})},
      placer_(options_.topology) {}

EpochOrder Engine::Order(const Schedule& schedule) const {
  return {source().Size(options_.batch_size), options_, schedule};
}

std::shared_ptr<const Setup> Engine::setup() const {
  const auto lock = LockShared();
  if (!setup_) Fail<std::runtime_error>("the loader's last Update failed");
  return setup_;
}

void Engine::Publish(std::shared_ptr<const Setup> setup) {
  const auto lock = LockShared();
  setup_.swap(setup);
}

void Engine::Update(const Sampler& sampler,
                    const std::vector<Feature>& features) {
  CheckSameShape(source().graph(), sampler.plan()->graph);
  auto setup = std::make_shared<Setup>(MakeSetup(sampler, features, options_));
  if (!options_.device.is_cpu()) {
    // Stale copies go before their successors come, so both need not fit.
    const auto kept = Placer::Reusable(options_.device, *setup);
    Publish(nullptr);
    const Lease worker(*this);
    placer_.Place(worker->lane(), *setup);
    caches_.Build(worker->lane(), *setup, options_.cache_bytes, Trials(*setup));
    worker->lane().Trim();
  }
  Publish(std::move(setup));
}

CacheBuilder::Trial Engine::Trials(const Setup& setup) const {
  if (options_.cache_fill != CacheFill::kPresample) return nullptr;
  return [this, plan = setup.host](int64_t index) -> std::optional<Subgraph> {
    const EpochOrder order = Order({kTrialEpoch});
    if (index >= order.num_batches()) return std::nullopt;
    const BatchKey key = KeyOf(kTrialEpoch, index);
    const std::vector<int64_t> positions = order.Positions(index);
    Lane lane;
    return Sample(lane, *plan, *plan,
                  source().Draw(*plan, SpanOf(positions), key).seeds, key);
  };
}

Batch Engine::BuildNow(const Source& source,
                       const std::vector<int64_t>& positions, BatchKey key,
                       Stream stream) {
  const auto start = std::chrono::steady_clock::now();
  const std::shared_ptr<const Setup> current = setup();
  CheckSameShape(source.graph(), current->host->graph);
  const Lease worker(*this, options_.device.backend().Record(stream).get());
  Batch batch = worker->Build(*current, source, SpanOf(positions), key)
                    .HandOver(options_.device, stream);
  counters_.wait += SecondsSince(start);
  return batch;
}

LoaderStats Engine::Stats() {
  const Lease worker(*this);
  const auto [hits, saved] = caches_.ReadHits(worker->lane());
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
