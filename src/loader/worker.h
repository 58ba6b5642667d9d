#pragma once

#include <atomic>
#include <optional>

#include "loader/placed_inputs.h"
#include "sampling/gpu_request.h"
#include "sampling/sampled.h"

namespace graph::detail {

/// What LoaderStats reports, as the workers add to it.
struct Counters {
  std::atomic<int64_t> batches = 0, bytes_moved = 0, cache_lookups = 0;
  SecondsCounter seeds = 0, sample = 0, gather = 0, transfer = 0, wait = 0;
};

/// A batch, and unless it is ready already, the event after which it is.
struct Built {
  Batch batch;
  std::shared_ptr<Event> ready;

  /// Makes `stream` wait for the batch, and own its memory from now on.
  Batch HandOver(Device device, Stream stream) &&;
};

/// The pools that a loader's workers share.
struct SharedPools {
  std::shared_ptr<Pool> host, pinned;
};

/// Builds whole batches, one at a time: seeds, sample, gather, transfer.
class Worker {
 public:
  Worker(const LoaderOptions& options, SharedPools pools, Counters& counters);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Waits for the GPU once: for the sample's counts, or where the CPU samples,
  /// for the copies of the batch before. Once the worker has seen a batch, the
  /// counts are read after the last kernel where their bounds allow it.
  /// Links may wait once more: see PlaceRequest.
  /// Distinct rows cost one more wait, and so do the ragged tables.
  Built Build(const PlacedInputs& inputs, const Source& source,
              Span<const int64_t> positions, BatchKey key, EdgeLayout layout);

  /// The context on the loader's device.
  StreamContext& stream_context() { return gpu_ ? *gpu_ : host_; }

 private:
  // A batch on its way.
  struct Draft {
    const PlacedInputs& inputs;
    BatchKey key;
    Output output;
    Seeds seeds = {};
    const Blanks* blanks = nullptr;
    Sampled sampled = {};
    Built built = {};
  };

  void SampleOnHost(Draft& draft);
  void SampleOnGpu(Draft& draft);
  void RunSampler(StreamContext& ctx, Draft& draft);
  static RowIndex RowsOf(const Feature& feature, const Draft& draft);
  static void FindDistinctNodes(StreamContext& ctx, Draft& draft);
  void Gather(StreamContext& ctx, Draft& draft);
  static void GatherRaggedTables(StreamContext& ctx, Draft& draft);
  void Transfer(Draft& draft);
  void Finish(Draft& draft);

  Counters& counters_;
  SharedPools pools_;
  StreamContext host_;
  std::optional<StreamContext> gpu_;
  int64_t gpu_batches_ = 0;
};

}  // namespace graph::detail
