#include "graph/loader.h"

#include <numeric>

#include "loader/engine.h"
#include "runtime/fork.h"
#include "runtime/pipeline.h"

namespace graph {

class Epoch::Run {
 public:
  Run(std::shared_ptr<detail::Engine> engine, const Schedule& schedule,
      Stream stream)
      : engine_(std::move(engine)),
        setup_(engine_->setup()),
        order_(engine_->Order(schedule)),
        workers_(Hire(*engine_, stream)),
        pipeline_(order_.num_scheduled(), engine_->options().num_workers,
                  engine_->options().prefetch,
                  [this, epoch = schedule.epoch](int worker, int64_t nth,
                                                 auto& stopping) {
                    workers_[worker]->CancelOn(&stopping);
                    const int64_t index = order_.IndexOf(nth);
                    const std::vector<int64_t> positions =
                        order_.Positions(index);
                    return workers_[worker]->Build(
                        *setup_, engine_->source(), detail::SpanOf(positions),
                        engine_->KeyOf(epoch, index));
                  }) {}

  // The threads, and whoever held our mutexes, exist only in the parent.
  bool inherited() const { return fork_depth_ != detail::ForkDepth(); }

  bool WaitFor(std::chrono::milliseconds timeout) {
    RequireOwnProcess();
    const auto start = std::chrono::steady_clock::now();
    const bool ready = pipeline_.WaitFor(timeout);
    engine_->counters().wait += detail::SecondsSince(start);
    return ready;
  }

  std::optional<Batch> Next(Stream stream) {
    RequireOwnProcess();
    const auto start = std::chrono::steady_clock::now();
    std::optional<detail::Built> built = pipeline_.Next();
    engine_->counters().wait += detail::SecondsSince(start);
    if (!built) {
      Close();
      return std::nullopt;
    }
    return std::move(*built).HandOver(engine_->options().device, stream);
  }

  void Close() {
    if (inherited()) return;
    pipeline_.Stop();
    const std::lock_guard lock(closing_);
    workers_.clear();
    setup_.reset();
  }

 private:
  static std::vector<detail::Engine::Lease> Hire(detail::Engine& engine,
                                                 Stream stream) {
    const auto start = engine.options().device.backend().Record(stream);
    const int count = std::max(engine.options().num_workers, 1);
    std::vector<detail::Engine::Lease> workers;
    workers.reserve(count);
    for (int i = 0; i < count; ++i) workers.emplace_back(engine, start.get());
    return workers;
  }

  void RequireOwnProcess() const {
    if (!inherited()) return;
    detail::Fail<std::runtime_error>(
        "this iterator was started before the process forked; start a new one");
  }

  const int fork_depth_ = detail::ForkDepth();
  std::shared_ptr<detail::Engine> engine_;
  std::shared_ptr<const detail::Setup> setup_;
  detail::EpochOrder order_;
  std::vector<detail::Engine::Lease> workers_;
  std::mutex closing_;
  detail::Pipeline<detail::Built> pipeline_;  // Last: its threads use the rest.
};

Epoch::Epoch(std::unique_ptr<Run> run) : run_(std::move(run)) {}

Epoch::Epoch(Epoch&&) noexcept = default;

Epoch::~Epoch() {
  if (run_ && run_->inherited()) std::ignore = run_.release();
}

std::optional<Batch> Epoch::Next(Stream stream) { return run_->Next(stream); }

bool Epoch::WaitFor(std::chrono::milliseconds timeout) {
  return run_->WaitFor(timeout);
}

void Epoch::Close() { run_->Close(); }

Loader::Loader(const Sampler& sampler, SeedSource seeds,
               const std::vector<Feature>& features, LoaderOptions options)
    : engine_(std::make_shared<detail::Engine>(std::move(seeds),
                                               std::move(options))) {
  Update(sampler, features);
}

int64_t Loader::size() const { return engine_->Order({}).num_batches(); }

Epoch Loader::Begin(const Schedule& schedule, Stream stream) const {
  return Epoch(std::make_unique<Epoch::Run>(engine_, schedule, stream));
}

Batch Loader::Get(int64_t epoch, int64_t index, Stream stream) const {
  const detail::EpochOrder order = engine_->Order({epoch});
  if (index < 0 || index >= order.num_batches()) {
    detail::Fail<std::out_of_range>("index is ", index, ", but an epoch has ",
                                    order.num_batches(), " batches");
  }
  return engine_->BuildNow(engine_->source(), order.Positions(index),
                           engine_->KeyOf(epoch, index), stream);
}

Batch Loader::Sample(const SeedSource& seeds, int64_t epoch, int64_t index,
                     Stream stream) const {
  const detail::Source& source = seeds.source();
  const int64_t count = source.Size(engine_->options().batch_size);
  detail::CheckBatchSize(count);
  std::vector<int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return engine_->BuildNow(source, positions, engine_->KeyOf(epoch, index),
                           stream);
}

void Loader::Update(const Sampler& sampler,
                    const std::vector<Feature>& features) {
  engine_->Update(sampler, features);
}

Placements Loader::placements() const {
  const auto setup = engine_->setup();
  Placements placements{setup->topology, {}};
  for (const detail::PlacedFeature& feature : setup->features) {
    placements.features.push_back(feature.placement);
  }
  return placements;
}

LoaderStats Loader::stats() const { return engine_->Stats(); }

}  // namespace graph
