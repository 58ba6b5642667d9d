#include "simulated_gpu.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <numeric>

#include "runtime/cancel.h"
#include "runtime/check.h"
#include "runtime/host_memory.h"

namespace graph::testing {
namespace {

constexpr size_t kArenaBytes = size_t{4} << 30;
constexpr size_t kAlignment = 256;
constexpr int kPoison = 0xA5;

}  // namespace

struct SimulatedGpu::Mark : detail::Event {
  Mark(Queue* on, uint64_t at) : queue(on), position(at) {}
  Queue* queue;
  uint64_t position;
};

// Freed in the order of its stream: work elsewhere that comes later sees
// poison.
class SimulatedGpu::GpuBuffer : public Buffer {
 public:
  GpuBuffer(SimulatedGpu& gpu, void* data, const MemoryRequest& request)
      : Buffer(data, request.bytes, Memory::kDevice),
        gpu_(gpu),
        stream_(request.stream) {
    gpu_.Poison(stream_, *this);
  }
  ~GpuBuffer() override {
    gpu_.Poison(stream_, *this);
    gpu_.used_bytes -= bytes();
  }
  void ReleaseOn(Stream stream) override { stream_ = stream; }

 private:
  SimulatedGpu& gpu_;
  Stream stream_;
};

// Freed at once: a copy that is still queued reads freed memory.
class SimulatedGpu::PinnedBuffer : public Buffer {
 public:
  explicit PinnedBuffer(std::shared_ptr<Buffer> host)
      : Buffer(host->data(), host->bytes(), Memory::kPinned),
        host_(std::move(host)) {}

 private:
  std::shared_ptr<Buffer> host_;
};

SimulatedGpu::SimulatedGpu(size_t capacity)
    : capacity(capacity),
      arena_(static_cast<std::byte*>(
          mmap(nullptr, kArenaBytes, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {}

SimulatedGpu::~SimulatedGpu() { munmap(arena_, kArenaBytes); }

std::shared_ptr<Buffer> SimulatedGpu::Allocate(const MemoryRequest& request) {
  if (request.memory == Memory::kPinned) {
    return std::make_shared<PinnedBuffer>(detail::AllocateHost(request.bytes));
  }
  const std::lock_guard lock(mutex_);
  if (used_bytes + request.bytes > capacity ||
      top_ + request.bytes > kArenaBytes) {
    throw OutOfMemory("the simulated GPU is full");
  }
  std::byte* data = arena_ + top_;
  top_ += (request.bytes / kAlignment + 1) * kAlignment;
  used_bytes += request.bytes;
  return std::make_shared<GpuBuffer>(*this, data, request);
}

// Like CUDA, it pins a byte once.
std::shared_ptr<Buffer> SimulatedGpu::Pin(void* data, size_t bytes, bool) {
  const std::lock_guard lock(mutex_);
  auto buffer = std::make_shared<Buffer>(data, bytes, Memory::kPinned);
  const auto overlaps = [&](const std::weak_ptr<Buffer>& weak) {
    const auto other = weak.lock();
    return other && other->data() < buffer->data() + bytes &&
           buffer->data() < other->data() + other->bytes();
  };
  if (refuses_pinning || std::ranges::any_of(pinned_, overlaps)) return nullptr;
  ++pinnings;
  pinned_.push_back(buffer);
  return buffer;
}

Stream SimulatedGpu::NewStream() {
  const std::lock_guard lock(mutex_);
  Stream stream = arena_ + queues_.size();
  queues_[stream];
  return stream;
}

void SimulatedGpu::Enqueue(Stream stream, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  queues_[stream].work.push_back(std::move(work));
}

void SimulatedGpu::Copy(Stream stream, void* to, const void* from,
                        size_t bytes) {
  if (bytes == 0) return;
  ++copies;
  Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

void SimulatedGpu::Fill(Stream stream, void* to, uint8_t byte, size_t bytes) {
  filled_bytes += static_cast<int64_t>(bytes);
  if (bytes > 0) Enqueue(stream, [=] { std::memset(to, byte, bytes); });
}

void SimulatedGpu::Poison(Stream stream, const Buffer& buffer) {
  Enqueue(stream, [to = buffer.data(), bytes = buffer.bytes()] {
    std::memset(to, kPoison, bytes);
  });
}

void SimulatedGpu::Launch(Stream stream, const detail::KernelCall& call) {
  ++launches;
  Enqueue(stream, [this, call] { RunShuffled(call); });
}

// Like a CUDA graph, it takes new arguments but no other functions.
class SimulatedGpu::Replayer : public detail::KernelChain {
 public:
  Replayer(SimulatedGpu& gpu, std::vector<detail::KernelCall> calls)
      : gpu_(gpu), calls_(std::move(calls)) {}

  void Replay(Stream stream,
              const std::vector<detail::KernelCall>& calls) override {
    constexpr auto kFunction = &detail::KernelCall::function;
    if (!std::ranges::equal(calls, calls_, {}, kFunction, kFunction)) {
      throw std::logic_error("a chain was replayed with other kernels");
    }
    ++gpu_.replays;
    gpu_.replayed_kernels += static_cast<int>(calls.size());
    for (const detail::KernelCall& call : calls) gpu_.Launch(stream, call);
  }

 private:
  SimulatedGpu& gpu_;
  std::vector<detail::KernelCall> calls_;
};

std::unique_ptr<detail::KernelChain> SimulatedGpu::Chain(
    const std::vector<detail::KernelCall>& calls) {
  return std::make_unique<Replayer>(*this, calls);
}

void SimulatedGpu::RunShuffled(const detail::KernelCall& launch) {
  const detail::CancelScope uncancelled(nullptr);  // As on a real GPU.
  const int64_t count = launch.count;
  const auto kernel =
      reinterpret_cast<detail::KernelCall::OnHost>(launch.function);
  constexpr int64_t kWorthAThread = 200;
  // A stride coprime to the count visits each call once.
  auto stride = static_cast<int64_t>(random_() % count) + 1;
  while (std::gcd(stride, count) != 1) ++stride;
  const auto start = static_cast<int64_t>(random_() % count);
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t call = (start + i * stride) % count;
      kernel(launch.kernel.data(), call, call + 1);
    }
  };
  if (count < kWorthAThread) return run(0, count);
  auto other = std::async(std::launch::async, run, 0, count / 2);
  run(count / 2, count);
  other.get();
}

std::shared_ptr<detail::Event> SimulatedGpu::Record(Stream stream) {
  ++events;
  const std::lock_guard lock(mutex_);
  Queue& queue = queues_[stream];
  return std::make_shared<Mark>(&queue, queue.done + queue.work.size());
}

void SimulatedGpu::After(Stream stream, const detail::Event& event) {
  if (ignores_events) return;
  const auto& mark = static_cast<const Mark&>(event);
  Enqueue(stream, [this, queue = mark.queue, position = mark.position] {
    Drain(*queue, position);
  });
}

double SimulatedGpu::Seconds(const detail::Event& start,
                             const detail::Event& end) {
  const std::lock_guard lock(mutex_);
  const auto& last = static_cast<const Mark&>(end);
  if (last.queue->done < last.position) {
    throw std::logic_error("an event was timed before it had passed");
  }
  return 1e-6 * static_cast<double>(last.position -
                                    static_cast<const Mark&>(start).position);
}

void SimulatedGpu::Drain(Queue& queue, uint64_t until) {
  while (queue.done < until) {
    const auto work = std::move(queue.work.front());
    queue.work.pop_front();
    ++queue.done;
    work();
  }
}

void SimulatedGpu::DrainUnlocked(Queue& queue) {
  if (queue.work.empty()) return;
  const auto lock_again = [this](void*) { mprotect(arena_, top_, PROT_NONE); };
  const std::unique_ptr<void, decltype(lock_again)> scope(this, lock_again);
  mprotect(arena_, top_, PROT_READ | PROT_WRITE);
  Drain(queue, queue.done + queue.work.size());
}

void SimulatedGpu::Wait(Stream stream) {
  ++waits;
  launches_at_wait = launches.load();
  const std::lock_guard lock(mutex_);
  DrainUnlocked(queues_[stream]);
}

void SimulatedGpu::WaitForAll() {
  ++device_waits;
  const std::lock_guard lock(mutex_);
  for (auto& [stream, queue] : queues_) DrainUnlocked(queue);
}

}  // namespace graph::testing
