#pragma once

#include <memory>
#include <vector>

#include "loader/cache.h"
#include "loader/order.h"
#include "loader/placed_links.h"
#include "loader/worker.h"

namespace graph::detail {

/// The epoch of batches that are drawn only to be measured. No user's has it.
inline constexpr int64_t kTrialEpoch = -1;

/// The state of a loader, which its epochs share.
class LoaderState {
 public:
  /// Returns its worker to the engine, idle, when it is destroyed.
  class Lease {
   public:
    /// The worker's stream starts after `start`, if there is one.
    explicit Lease(LoaderState& state, const Event* start = nullptr);
    Lease(Lease&&) noexcept = default;
    Lease& operator=(Lease&&) = delete;
    ~Lease();

    Worker* operator->() const { return worker_.get(); }

   private:
    LoaderState& state_;
    std::unique_ptr<Worker> worker_;
  };

  LoaderState(SeedSource seeds, LoaderOptions options);

  const LoaderOptions& options() const { return options_; }
  const Source& source() const { return seeds_.source(); }
  Counters& counters() { return counters_; }
  EpochOrder Order(const Schedule& schedule) const;
  BatchKey KeyOf(int64_t epoch, int64_t index) const {
    return {options_.random_seed, epoch, index};
  }

  std::shared_ptr<const PlacedInputs> inputs() const;
  void Update(const Sampler& sampler, const std::vector<Feature>& features);

  EdgeLayout layout() const { return layout_; }
  void SetLayout(EdgeLayout layout);

  /// Builds one batch on the caller's thread.
  Batch BuildNow(const Source& source, const std::vector<int64_t>& positions,
                 BatchKey key, Stream stream);
  LoaderStats Stats();

 private:
  void Publish(std::shared_ptr<const PlacedInputs> inputs);
  Subgraph SampleTrial(const Plan& plan, const std::vector<int64_t>& positions,
                       int64_t index, Output output = {}) const;
  CacheBuilder::Trial Trials(const PlacedInputs& inputs) const;
  std::shared_ptr<const SizeLadder> LadderFor(const PlacedInputs& inputs);

  const SeedSource seeds_;
  const LoaderOptions options_;
  std::atomic<EdgeLayout> layout_;
  // The last ladder, which stands while its sampler and its hops do.
  struct {
    std::weak_ptr<const Plan> plan;
    bool outermost = false;
    std::shared_ptr<const SizeLadder> ladder;
  } padding_;
  Counters counters_;
  SharedPools pools_;
  std::optional<StreamContext> lasting_;  // Makes a GPU's copies and caches.
  Placer placer_;
  LinkPlacer link_placer_;
  CacheBuilder caches_;
  std::shared_ptr<const PlacedInputs> inputs_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace graph::detail
