#pragma once

#include <atomic>
#include <optional>

#include "loader/placed_inputs.h"
#include "sampling/seeds/source.h"

namespace graph::detail {

/// What LoaderStats reports, as the workers add to it.
struct Counters {
  std::atomic<int64_t> batches = 0, bytes_moved = 0, cache_lookups = 0;
  SecondsCounter seeds = 0, sample = 0, gather = 0, transfer = 0, wait = 0;
};

/// A batch, and the event after which it is ready on a GPU.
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

  /// Waits for the GPU once: for the sample's counts, or where the CPU
  /// samples, for the copies of the batch before.
  Built Build(const PlacedInputs& inputs, const Source& source,
              Span<const int64_t> positions, BatchKey key);

  /// The context on the loader's device.
  StreamContext& stream_context() { return gpu_ ? *gpu_ : host_; }
  void CancelOn(const std::atomic<bool>* flag);

 private:
  Built BuildOrThrow(const PlacedInputs& inputs, const Source& source,
                     Span<const int64_t> positions, BatchKey key);
  void Gather(StreamContext& ctx, const PlacedInputs& inputs, Batch& batch);
  void WidenOnGpu(const PlacedInputs& inputs, Batch& batch);
  void Transfer(Batch& batch);

  Counters& counters_;
  SharedPools pools_;
  StreamContext host_;
  std::optional<StreamContext> gpu_;
};

}  // namespace graph::detail
