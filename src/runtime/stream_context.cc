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
  if (!device().is_cpu()) {
    if (use == Use::kStaging) return staging_->Allocate(bytes);
    if (use == Use::kScratch) return options_.pool->Allocate(bytes);
    return Dispatch(bytes, Memory::kDevice, options_);
  }
  if (use == Use::kOutput && outputs_) return outputs_->Allocate(bytes);
  if (bytes >= kLargeBuffer && use != Use::kLasting) {
    return options_.pool->Allocate(bytes);
  }
  return use == Use::kOutput ? Dispatch(bytes, Memory::kHost, options_)
                             : AllocateHost(bytes);
}

void StreamContext::Trim() {
  Wait();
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
    *timing.total += backend().Seconds(*timing.start, *timing.end);
  }
  timings_.clear();
}

void StreamContext::EndStage(std::string_view stage) {
  CheckCancelled();
  if (!IsChecked()) return;
  Wait();
  inspector_.Check(stage);
}

StageTimer::StageTimer(StreamContext& ctx, const char* name,
                       SecondsCounter& total)
    : ctx_(ctx),
      name_(name),
      total_(total),
      start_event_(ctx.backend().Record(ctx.stream())),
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
    total_ += SecondsSince(start_);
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
