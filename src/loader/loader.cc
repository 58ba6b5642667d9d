#include "graph/loader.h"

#include <numeric>

#include "loader/loader_state.h"
#include "runtime/fork.h"
#include "runtime/pipeline.h"

namespace graph {

class Epoch::Impl {
 public:
  Impl(std::shared_ptr<detail::LoaderState> state, const Schedule& schedule,
       Stream stream)
      : state_(std::move(state)),
        inputs_(state_->inputs()),
        order_(state_->Order(schedule)),
        workers_(Hire(*state_, stream)),
        pipeline_(order_.num_scheduled(), state_->options().num_workers,
                  state_->options().prefetch,
                  [this, epoch = schedule.epoch](int worker, int64_t nth) {
                    const int64_t index = order_.IndexOf(nth);
                    const std::vector<int64_t> positions =
                        order_.Positions(index);
                    return workers_[worker]->Build(
                        *inputs_, state_->source(), detail::SpanOf(positions),
                        state_->KeyOf(epoch, index), state_->layout());
                  }) {}

  // The threads, and whoever held our mutexes, exist only in the parent.
  bool inherited() const { return fork_depth_ != detail::ForkDepth(); }

  bool WaitFor(std::chrono::milliseconds timeout) {
    RequireOwnProcess();
    const auto start = std::chrono::steady_clock::now();
    const bool ready = pipeline_.WaitFor(timeout);
    state_->counters().wait += detail::SecondsSince(start);
    return ready;
  }

  std::optional<Batch> Next(Stream stream) {
    RequireOwnProcess();
    const auto start = std::chrono::steady_clock::now();
    std::optional<detail::Built> built = pipeline_.Next();
    state_->counters().wait += detail::SecondsSince(start);
    if (!built) {
      Close();
      return std::nullopt;
    }
    return std::move(*built).HandOver(state_->options().device, stream);
  }

  void Close() {
    if (inherited()) return;
    pipeline_.Stop();
    const std::lock_guard lock(closing_);
    workers_.clear();
    inputs_.reset();
  }

 private:
  static std::vector<detail::LoaderState::Lease> Hire(
      detail::LoaderState& state, Stream stream) {
    const auto start = state.options().device.backend().Record(stream);
    const int count = std::max(state.options().num_workers, 1);
    std::vector<detail::LoaderState::Lease> workers;
    workers.reserve(count);
    for (int i = 0; i < count; ++i) workers.emplace_back(state, start.get());
    return workers;
  }

  void RequireOwnProcess() const {
    if (!inherited()) return;
    detail::Fail<std::runtime_error>(
        "this iterator was started before the process forked; start a new one");
  }

  const int fork_depth_ = detail::ForkDepth();
  std::shared_ptr<detail::LoaderState> state_;
  std::shared_ptr<const detail::PlacedInputs> inputs_;
  detail::EpochOrder order_;
  std::vector<detail::LoaderState::Lease> workers_;
  std::mutex closing_;
  detail::Pipeline<detail::Built> pipeline_;  // Last: its threads use the rest.
};

Epoch::Epoch(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Epoch::Epoch(Epoch&&) noexcept = default;

Epoch::~Epoch() {
  if (impl_ && impl_->inherited()) std::ignore = impl_.release();
}

std::optional<Batch> Epoch::Next(Stream stream) { return impl_->Next(stream); }

bool Epoch::WaitFor(std::chrono::milliseconds timeout) {
  return impl_->WaitFor(timeout);
}

void Epoch::Close() { impl_->Close(); }

Loader::Loader(const Sampler& sampler, SeedSource seeds,
               const std::vector<Feature>& features, LoaderOptions options)
    : state_(std::make_shared<detail::LoaderState>(std::move(seeds),
                                                   std::move(options))) {
  Update(sampler, features);
}

int64_t Loader::size() const { return state_->Order({}).num_batches(); }

Epoch Loader::Begin(const Schedule& schedule, Stream stream) const {
  return Epoch(std::make_unique<Epoch::Impl>(state_, schedule, stream));
}

Batch Loader::Get(int64_t epoch, int64_t index, Stream stream) const {
  const detail::EpochOrder order = state_->Order({epoch});
  if (index < 0 || index >= order.num_batches()) {
    detail::Fail<std::out_of_range>("index is ", index, ", but an epoch has ",
                                    order.num_batches(), " batches");
  }
  return state_->BuildNow(state_->source(), order.Positions(index),
                          state_->KeyOf(epoch, index), stream);
}

Batch Loader::Sample(const SeedSource& seeds, int64_t epoch, int64_t index,
                     Stream stream) const {
  const detail::Source& source = seeds.source();
  const int64_t count = source.Size(state_->options().batch_size);
  detail::CheckBatchSize(count);
  std::vector<int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return state_->BuildNow(source, positions, state_->KeyOf(epoch, index),
                          stream);
}

void Loader::Update(const Sampler& sampler,
                    const std::vector<Feature>& features) {
  state_->Update(sampler, features);
}

void detail::SetLayout(Loader& loader, EdgeLayout layout) {
  loader.state_->SetLayout(layout);
}

Placements Loader::placements() const {
  const auto inputs = state_->inputs();
  Placements placements{inputs->topology, {}};
  for (const detail::PlacedFeature& feature : inputs->features) {
    placements.features.push_back(feature.placement);
  }
  return placements;
}

LoaderStats Loader::stats() const { return state_->Stats(); }

}  // namespace graph
