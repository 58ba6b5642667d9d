#pragma once

#include <any>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/backend.h"
#include "runtime/cancel.h"
#include "runtime/checked.h"
#include "runtime/pool.h"
#include "runtime/workspace.h"

namespace graph::detail {

/// What a buffer is for, which decides where it comes from.
enum class Use {
  kOutput,   ///< Goes to the user, with a batch.
  kScratch,  ///< Stays on this context.
  kStaging,  ///< Pinned host memory, for copies to and from this context's GPU.
  kState,    ///< Stays on this context, from batch to batch.
  kLasting,  ///< Allocated once, so not worth pooling.
};

/// Seconds that several threads add to.
using SecondsCounter = std::atomic<double>;

struct StreamOptions {
  Device device = {};
  Stream stream = nullptr;
  std::shared_ptr<Allocator> allocator = nullptr;
  /// For a CPU context: where large buffers come from. Null makes a new pool.
  std::shared_ptr<Pool> pool = nullptr;
};

/// A pool of `memory` over `allocator`, or over the device's own.
std::shared_ptr<Pool> MakePool(Memory memory, const StreamOptions& options);

/// One thread's work on one stream: the inside of a Context.
class StreamContext {
 public:
  explicit StreamContext(StreamOptions options = {});
  StreamContext(const StreamContext&) = delete;
  StreamContext& operator=(const StreamContext&) = delete;
  ~StreamContext();

  Device device() const { return options_.device; }
  Backend& backend() const { return options_.device.backend(); }
  /// For queueing work, which comes after the kernels that were put off.
  Stream stream();
  void Launch(KernelCall call);
  /// Launches the kernels that were put off, as one if batches repeat them.
  void LaunchDeferred() {
    deferred_.LaunchTogether(backend(), options_.stream);
  }

  /// `name` is a literal that checked mode reports.
  std::shared_ptr<Buffer> Allocate(const char* name, size_t bytes, Use use);
  /// Takes a CPU context's outputs from `pool`, whatever their size.
  void SetOutputPool(std::shared_ptr<Pool> pool) { outputs_ = std::move(pool); }
  /// How often scratch or staging memory has come from a pool.
  int64_t pool_requests() const { return pool_requests_; }
  /// Frees idle scratch and the state, as after running out of memory.
  void Trim();

  /// Holds `owner`, which queued work still reads, until the next Wait.
  void Keep(std::shared_ptr<const void> owner);
  void Wait();

  /// Ends a stage. In checked mode, waits and inspects the context's buffers.
  /// @throws Cancelled, MemoryFault
  void EndStage(std::string_view stage);

  /// What a driver keeps from batch to batch. Another type replaces it.
  template <typename State>
  State& state() {
    using Owner = std::shared_ptr<State>;
    if (state_.type() != typeid(Owner)) state_ = std::make_shared<State>();
    return *std::any_cast<Owner&>(state_);
  }

 private:
  friend class BatchScope;
  friend class StageTimer;
  struct Timing {
    SecondsCounter* total;
    std::shared_ptr<Event> start, end;
  };

  std::shared_ptr<Buffer> AllocateUnchecked(size_t bytes, Use use);
  std::shared_ptr<Buffer> AllocateForGpu(size_t bytes, Use use);

  StreamOptions options_;
  std::shared_ptr<Pool> outputs_, staging_;
  Inspector inspector_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::vector<Timing> timings_;
  std::any state_;

  bool in_batch_ = false, timed_ = true;
  Workspace device_workspace_, staging_workspace_;
  DeferredKernels deferred_;
  // A buffer is freed in the order of the stream, which lacks those kernels.
  std::vector<std::shared_ptr<Buffer>> batch_outputs_;
  int64_t pool_requests_ = 0;
  std::map<const SecondsCounter*, double> last_seconds_;
};

/// One batch on a GPU. While it lives, scratch comes from a workspace, and
/// kernels are put off until something else needs the stream. In checked mode
/// it does nothing.
class BatchScope {
 public:
  /// Timing a stage takes events, which would part its kernels from the next
  /// stage's. Unless `timed`, each is taken to last as long as it last did.
  BatchScope(StreamContext& ctx, bool timed);
  BatchScope(const BatchScope&) = delete;
  BatchScope& operator=(const BatchScope&) = delete;
  ~BatchScope();

 private:
  StreamContext& ctx_;
};

/// Marks a stage for profilers, and adds its time to `total`: at once on the
/// CPU, and on a GPU by its own clock, at the context's next Wait.
class StageTimer {
 public:
  StageTimer(StreamContext& ctx, const char* name, SecondsCounter& total);
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;
  ~StageTimer();

  /// Counts the time and ends the stage. A stage that throws is not counted.
  void Finish();

 private:
  StreamContext& ctx_;
  const char* name_;
  SecondsCounter& total_;
  std::shared_ptr<Event> start_event_;
  std::chrono::steady_clock::time_point start_;
  bool finished_ = false;
};

double SecondsSince(std::chrono::steady_clock::time_point start);

}  // namespace graph::detail
