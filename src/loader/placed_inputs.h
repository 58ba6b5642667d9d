#pragma once

#include <vector>

#include "array/kernels.h"
#include "graph/loader.h"
#include "sampling/padding.h"
#include "sampling/seeds/source.h"

namespace graph::detail {

struct PlacedFeature {
  Feature given;
  Placement placement = Placement::kHost;
  Array table = {};  ///< As the device that gathers it reads it.
  RowCache cache = {};
  Array offsets = {};  ///< Of a ragged table, and placed with it.
};

/// A sampler and its features, each where it will be read. An epoch holds one.
struct PlacedInputs {
  std::shared_ptr<const Plan> host;
  Plan placed;
  Placement topology = Placement::kHost;
  std::vector<PlacedFeature> features = {};
  /// The edge types whose ids nobody reads. `placed` may give positions for
  /// them.
  std::vector<int> without_ids = {};
  /// The sizes to pad to, if any.
  std::shared_ptr<const SizeLadder> ladder = nullptr;
  /// On the GPU, if that draws the negatives of the loader's own seeds.
  std::optional<NegativeInputs> negatives = {};
  bool distinct = false;
};

/// Checks the features, and leaves everything on the host.
PlacedInputs MakeInputs(const Sampler& sampler,
                        const std::vector<Feature>& features,
                        const LoaderOptions& options);

/// Decides placements for one loader, and carries them out.
class Placer {
 public:
  explicit Placer(Placement topology) : topology_(topology) {}

  /// The copies on `device` that Place could use again for `inputs`.
  static std::vector<std::shared_ptr<Buffer>> Reusable(Device device,
                                                       PlacedInputs& inputs);

  /// Moves `inputs` to the context's GPU. Waits.
  void Place(StreamContext& ctx, PlacedInputs& inputs);

 private:
  struct Item;

  void Choose(StreamContext& ctx, std::vector<Item>& items) const;

  Placement topology_;
  // The last choice, with the sizes and wishes that led to it. It stands while
  // they do, since free memory later reflects the model and its caches.
  std::vector<std::pair<int64_t, Placement>> asked_;
  std::vector<Placement> chosen_;
};

}  // namespace graph::detail
