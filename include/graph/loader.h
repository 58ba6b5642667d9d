#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/rows.h"
#include "graph/sampler.h"
#include "graph/seeds.h"

namespace graph {
class Loader;
namespace detail {
class LoaderState;
/// Changes LoaderOptions::layout for every batch not yet begun.
void SetLayout(Loader& loader, EdgeLayout layout);
}  // namespace detail

/// Where a loader for a GPU keeps the graph, or a table.
enum class Placement {
  kAuto,    ///< The first of the others that fits.
  kDevice,  ///< A copy on the GPU.
  kPinned,  ///< Host memory, locked where it lies, that kernels read in place.
  kHost,    ///< The CPU samples and gathers, and the batch is copied over.
};

/// Which rows a cache takes: those of the nodes with the most out-edges, or
/// those that a few trial batches reach most often.
enum class CacheFill { kDegree, kPresample };

/// How a node table is reduced over the edges of the outermost layer.
struct Aggregation {
  Reduction reduction = Reduction::kMean;
  /// How the table's bytes stand for numbers, if they are not floats.
  std::optional<Encoding> encoding = {};
};

/// A table with a row for each node, or edge, of one type, on the CPU or the
/// loader's GPU. It is shared: wait for a batch's stream before writing to it.
struct Feature {
  /// Rows, as a CPU vector of ids, that were written after the table had
  /// `version` and before the next Write's.
  struct Write {
    uint64_t version = 0;
    Array rows = {};
  };

  Array table = {};
  int type = 0;
  bool on_edges = false;
  Placement placement = Placement::kAuto;
  /// Change it after writing to the table, so that copies are made again.
  uint64_t version = 0;
  /// Reads the table's bytes as such numbers, and delivers them as kFloat32.
  std::optional<Encoding> widen = {};
  /// Fills Batch::aggregated. If any feature has this, the subgraph lacks its
  /// last hop. It needs a kDirectional sampler with a hop.
  std::optional<Aggregation> aggregate = {};
  /// The latest writes, oldest first and with none left out between. A copy or
  /// a cache at one of their versions takes only those rows, in place, so that
  /// running epochs may see them too.
  std::vector<Write> writes = {};
  /// Makes it ragged: row i is then rows offsets[i] up to offsets[i + 1] of
  /// `table`. They are kInt64, both are on the CPU, and they must not change.
  /// It cannot be widened, aggregated or padded.
  Array offsets = {};
};

struct LoaderOptions {
  int64_t batch_size = 1024;
  bool shuffle = false;
  bool drop_last = false;
  uint64_t random_seed = 0;
  /// Threads that build batches ahead, at most 1,024; 0 uses the caller's.
  int num_workers = 0;
  /// Batches being built or waiting; 0 means two for each worker.
  int prefetch = 0;
  Device device = {};
  std::shared_ptr<Allocator> allocator = nullptr;
  /// A table that is kHost makes this kHost too.
  Placement topology = Placement::kAuto;
  /// GPU memory for the hot rows of pinned node tables.
  int64_t cache_bytes = 0;
  CacheFill cache_fill = CacheFill::kDegree;
  /// False leaves Subgraph::Edges::ids absent, but for types with a feature.
  bool edge_ids = true;
  /// kCsc needs a kDirectional sampler, and no padding.
  EdgeLayout layout = EdgeLayout::kCoo;
  /// Pads each hop's nodes and edges, so that the sizes of batches repeat. The
  /// padding has the id 0, and its edges join only padding. It needs a
  /// kDirectional sampler.
  bool pad = false;
  /// Gathers node tables for Batch::distinct_ids, so each row once. Not with
  /// `pad`.
  bool distinct = false;
};

/// Its arrays are on the loader's device and belong to the receiver.
struct Batch {
  int64_t index = 0;
  Subgraph subgraph;
  /// For each group of seeds: the positions in it of the batch's items.
  std::vector<Array> input_ids;
  /// For each group of links: two rows of local ids, links before negatives.
  std::vector<Array> label_index;
  /// For each feature: the rows of the subgraph's nodes, or edges.
  std::vector<Array> features;
  /// For each feature that is aggregated, and each edge type whose neighbours
  /// it is of: kFloat32 rows for the nodes that those edges lead to.
  std::vector<std::vector<Array>> aggregated = {};
  /// If any feature is ragged, then for each: its rows' offsets, or nothing.
  std::vector<Array> feature_offsets = {};
  /// With LoaderOptions::distinct, for each node type: its ids in order of
  /// first appearance, and the place among them of each node of the subgraph.
  std::vector<Array> distinct_ids = {}, inverse = {};
  /// For each group of links, if their negatives have any.
  std::vector<LinkExtras> link_extras = {};
};

/// The batches first, first + step, and so on, of one epoch.
struct Schedule {
  int64_t epoch = 0;
  int64_t first = 0;
  int64_t step = 1;
  /// An order of the caller's own, on the CPU: batch i has the items
  /// positions[offsets[i]] up to positions[offsets[i + 1]].
  Array positions = {};
  Array offsets = {};
  /// If not negative, exactly this many batches: past the epoch's last one it
  /// goes round to the first, so that ranks can take equal numbers of steps.
  int64_t count = -1;
};

/// Totals since the loader was made. Stage times add up over the workers.
struct LoaderStats {
  int64_t batches = 0;
  double seeds_seconds = 0;
  double sample_seconds = 0;
  double gather_seconds = 0;
  double transfer_seconds = 0;
  double wait_seconds = 0;  ///< That consumers spent waiting.
  int64_t bytes_moved = 0;  ///< Batches copied, and rows read, from the host.
  int64_t cache_lookups = 0;
  int64_t cache_hits = 0;
};

/// What kAuto has become. A CPU loader has everything kHost.
struct Placements {
  Placement topology = Placement::kHost;
  std::vector<Placement> features;
};

/// A run through a schedule, with threads of its own. It may outlive its
/// loader. Thread-safe. In a forked child it throws, and is leaked.
class Epoch {
 public:
  Epoch(Epoch&&) noexcept;
  Epoch& operator=(Epoch&&) = delete;
  ~Epoch();

  /// The next batch, or nothing at the end. It is ready for work on `stream`,
  /// which must outlive it. A batch that failed throws here, and the later ones
  /// still follow.
  std::optional<Batch> Next(Stream stream = nullptr);
  /// Whether Next would now return without waiting for a worker.
  bool WaitFor(std::chrono::milliseconds timeout);
  /// Ends the run. After it, nothing reads the loader's tables on its behalf.
  void Close();

 private:
  friend class Loader;
  class Impl;
  explicit Epoch(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

/// Joins seeds, a sampler and features. A batch depends only on those, the
/// batch size, the random seed, the epoch and its index. Thread-safe, but for
/// Update. Each `stream` is the caller's: the loader's work comes after what it
/// holds, and the batch is ready for it.
/// @throws std::invalid_argument, std::out_of_range, OutOfMemory
class Loader {
 public:
  Loader(const Sampler& sampler, SeedSource seeds,
         const std::vector<Feature>& features, LoaderOptions options = {});

  /// The number of batches in an epoch.
  int64_t size() const;

  /// Starts building batches ahead.
  Epoch Begin(const Schedule& schedule = {}, Stream stream = nullptr) const;
  /// One batch, built on the caller's thread. Waits for the GPU.
  Batch Get(int64_t epoch, int64_t index, Stream stream = nullptr) const;
  /// One batch of all of `seeds`, in their order. Waits for the GPU.
  Batch Sample(const SeedSource& seeds, int64_t epoch, int64_t index,
               Stream stream = nullptr) const;

  /// Replaces the sampler and the features for later calls; running epochs keep
  /// theirs. Copies of unchanged arrays stay on the GPU. If it throws, call it
  /// again before anything else.
  void Update(const Sampler& sampler, const std::vector<Feature>& features);

  Placements placements() const;
  LoaderStats stats() const;

 private:
  friend void detail::SetLayout(Loader&, EdgeLayout);

  std::shared_ptr<detail::LoaderState> state_;
};

}  // namespace graph
