#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>

#include "runtime/backend.h"

namespace graph::testing {

/// A GPU that is as unforgiving as the rules of CUDA allow. Work runs only
/// when something waits for it, and a kernel's calls run shuffled on two
/// threads. Its memory starts as poison, and faults when host code touches it.
class SimulatedGpu final : public detail::Backend {
 public:
  explicit SimulatedGpu(size_t capacity = size_t{1} << 30);
  ~SimulatedGpu() override;

  Device device() { return Device(this); }

  std::shared_ptr<Buffer> Allocate(const MemoryRequest& request) override;
  int index() const override { return 3; }
  size_t FreeBytes() override { return capacity - used_bytes; }
  std::shared_ptr<Buffer> Pin(void* data, size_t bytes,
                              bool read_only) override;
  Stream NewStream() override;
  void Copy(Stream stream, void* to, const void* from, size_t bytes) override;
  void Fill(Stream stream, void* to, uint8_t byte, size_t bytes) override;
  void Launch(Stream stream, const detail::KernelCall& call) override;
  std::unique_ptr<detail::KernelChain> Chain(
      const std::vector<detail::KernelCall>& calls) override;
  std::shared_ptr<detail::Event> Record(Stream stream) override;
  void After(Stream stream, const detail::Event& event) override;
  double Seconds(const detail::Event& start, const detail::Event& end) override;
  void Wait(Stream stream) override;
  void WaitForAll() override;
  void Enqueue(Stream stream, std::function<void()> work);

  std::atomic<size_t> capacity;
  std::atomic<size_t> used_bytes = 0;
  std::atomic<int> waits = 0, device_waits = 0, launches = 0, pinnings = 0;
  /// `launches` counts a replay's kernels too.
  std::atomic<int> replays = 0, replayed_kernels = 0, events = 0, copies = 0;
  std::atomic<int> launches_at_wait = 0;  ///< As they were at the last wait.
  std::atomic<int64_t> filled_bytes = 0;  ///< The library's, not the poison.
  bool refuses_pinning = false;
  bool ignores_events = false;  ///< As if the waits for events were removed.

 private:
  struct Queue {
    std::deque<std::function<void()>> work;
    uint64_t done = 0;
  };
  struct Mark;
  class Replayer;
  class GpuBuffer;
  class PinnedBuffer;

  void Drain(Queue& queue, uint64_t until);
  void DrainUnlocked(Queue& queue);
  void RunShuffled(const detail::KernelCall& launch);
  void Poison(Stream stream, const Buffer& buffer);

  std::recursive_mutex mutex_;
  std::map<Stream, Queue> queues_;
  std::vector<std::weak_ptr<Buffer>> pinned_;
  std::byte* arena_;
  size_t top_ = 0;  // Addresses are never reused.
  std::mt19937_64 random_{7};
};

}  // namespace graph::testing
