#include "runtime/stream_context.h"

#include "graph/context.h"
#include "runtime/host_memory.h"

namespace graph {
namespace detail {
namespace {

std::shared_ptr<Buffer> Dispatch(size_t bytes, Memory memory,
                                 const StreamOptions& options) {
  const MemoryRequest request{bytes, memory, options.device, options.stream};
  auto buffer =
      options.allocator ? options.allocator->Allocate(request) : nullptr;
  return buffer ? buffer : options.device.backend().Allocate(request);
}

}  // namespace

std::shared_ptr<Pool> MakePool(Memory memory, const StreamOptions& options) {
  // Host pools want huge pages, which a framework's allocator does not give.
  if (memory == Memory::kHost) return std::make_shared<Pool>(AllocateHost);
  return std::make_shared<Pool>([memory, options](size_t bytes) {
    return Dispatch(bytes, memory, options);
  });
}

StreamContext::StreamContext(StreamOptions options)
    : options_(std::move(options)) {
  if (!device().is_cpu()) {
    staging_ = MakePool(Memory::kPinned, options_);
    options_.pool = MakePool(Memory::kDevice, options_);
  } else if (!options_.pool) {
    options_.pool = MakePool(Memory::kHost, options_);
  }
}

StreamContext::~StreamContext() {
  try {
    backend().Wait(stream());
  } catch (const std::exception&) {
    // The GPU has failed, so nothing on it reads our buffers any more.
  }
}

std::shared_ptr<Buffer> StreamContext::Allocate(const char* name, size_t bytes,
                                                Use use) {
  if (!IsChecked()) return AllocateUnchecked(bytes, use);
  return inspector_.Guard(
      name, bytes, use == Use::kStaging ? Device() : device(),
      [&](size_t whole) { return AllocateUnchecked(whole, use); });
}

std::shared_ptr<Buffer> StreamContext::AllocateUnchecked(size_t bytes,
                                                         Use use) {
  if (!device().is_cpu()) return AllocateForGpu(bytes, use);
  if (use == Use::kOutput && outputs_) return outputs_->Allocate(bytes);
  if (bytes >= kLargeBuffer && use != Use::kLasting && use != Use::kState) {
    return options_.pool->Allocate(bytes);
  }
  return use == Use::kOutput ? Dispatch(bytes, Memory::kHost, options_)
                             : AllocateHost(bytes);
}

std::shared_ptr<Buffer> StreamContext::AllocateForGpu(size_t bytes, Use use) {
  if (use == Use::kOutput || use == Use::kLasting) {
    auto buffer = Dispatch(bytes, Memory::kDevice, options_);
    if (in_batch_) batch_outputs_.push_back(buffer);
    return buffer;
  }
  const bool staging = use == Use::kStaging;
  const auto from_pool = [&](size_t size) {
    ++pool_requests_;
    return (staging ? staging_ : options_.pool)->Allocate(size);
  };
  if (!in_batch_ || use == Use::kState) return from_pool(bytes);
  return (staging ? staging_workspace_ : device_workspace_)
      .Take(bytes, from_pool);
}

Stream StreamContext::stream() {
  if (!deferred_.empty()) deferred_.LaunchEach(backend(), options_.stream);
  return options_.stream;
}

void StreamContext::Launch(KernelCall call) {
  const char* name = call.name;
  if (in_batch_) {
    deferred_.Add(std::move(call));
  } else {
    backend().Launch(stream(), call);
  }
  EndStage(name);
}

void StreamContext::Trim() {
  Wait();
  device_workspace_ = staging_workspace_ = {};
  state_.reset();
  options_.pool->Clear();
}

void StreamContext::Keep(std::shared_ptr<const void> owner) {
  if (!device().is_cpu()) kept_.push_back(std::move(owner));
}

void StreamContext::Wait() {
  backend().Wait(stream());
  kept_.clear();
  for (const Timing& timing : timings_) {
    *timing.total += last_seconds_[timing.total] =
        backend().Seconds(*timing.start, *timing.end);
  }
  timings_.clear();
}

void StreamContext::EndStage(std::string_view stage) {
  Poll();
  if (!IsChecked()) return;
  Wait();
  inspector_.Check(stage);
}

BatchScope::BatchScope(StreamContext& ctx, bool timed) : ctx_(ctx) {
  if (IsChecked()) return;
  ctx.in_batch_ = true;
  ctx.timed_ = timed;
  ctx.device_workspace_.Rewind();
  ctx.staging_workspace_.Rewind();
}

BatchScope::~BatchScope() {
  ctx_.in_batch_ = false;
  ctx_.timed_ = true;
  try {
    ctx_.deferred_.LaunchEach(ctx_.backend(), ctx_.options_.stream);
  } catch (const std::exception&) {
    // Only a batch that has failed already leaves kernels to launch.
  }
  ctx_.batch_outputs_.clear();
}

StageTimer::StageTimer(StreamContext& ctx, const char* name,
                       SecondsCounter& total)
    : ctx_(ctx),
      name_(name),
      total_(total),
      start_event_(ctx.timed_ ? ctx.backend().Record(ctx.stream()) : nullptr),
      start_(std::chrono::steady_clock::now()) {
  PushProfilerRange(name);
}

StageTimer::~StageTimer() {
  if (!finished_) PopProfilerRange();
}

void StageTimer::Finish() {
  finished_ = true;
  PopProfilerRange();
  if (start_event_) {
    ctx_.timings_.push_back(
        {&total_, start_event_, ctx_.backend().Record(ctx_.stream())});
  } else {
    total_ += ctx_.timed_ ? SecondsSince(start_) : ctx_.last_seconds_[&total_];
  }
  ctx_.EndStage(name_);
}

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace detail

Context::Context(Device device, Stream stream,
                 std::shared_ptr<Allocator> allocator)
    : ctx_(std::make_unique<detail::StreamContext>(
          detail::StreamOptions{device, stream, std::move(allocator)})) {}

Context::~Context() = default;

Device Context::device() const { return ctx_->device(); }

void Context::Wait() { ctx_->Wait(); }

}  // namespace graph
