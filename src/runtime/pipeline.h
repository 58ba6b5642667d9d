#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/cancel.h"

namespace graph::detail {

/// Builds items 0 to count - 1 on threads of its own, at most `window` ahead of
/// the consumer, and delivers them in order. An item that throws does so at its
/// place in the order, and the later ones still follow. With no workers, Next
/// builds the item on the caller's thread. Thread-safe.
template <typename Item>
class Pipeline {
 public:
  /// Its polls throw once the item is no longer wanted.
  using Build = std::function<Item(int worker, int64_t index)>;

  Pipeline(int64_t count, int num_workers, int64_t window, Build build)
      : count_(count),
        window_(window),
        inline_(num_workers == 0),
        build_(std::move(build)) {
    try {
      for (int worker = 0; worker < num_workers; ++worker) {
        threads_.emplace_back([this, worker] { Work(worker); });
      }
    } catch (...) {
      Stop();
      throw;
    }
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { Stop(); }

  /// Returns true once Next would not wait for a worker, or false on time-out.
  bool WaitFor(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    return built_.wait_for(lock, timeout, [&] { return Ready(); });
  }

  /// The next item, or nothing after the last one or after Stop.
  std::optional<Item> Next() {
    if (inline_) return BuildInline();
    std::unique_lock lock(mutex_);
    built_.wait(lock, [&] { return Ready(); });
    if (Ended()) return std::nullopt;
    Result result = std::move(results_.extract(delivered_++).mapped());
    lock.unlock();
    room_.notify_one();
    built_.notify_all();
    if (result.error) std::rethrow_exception(result.error);
    return std::move(result.item);
  }

  /// Returns once no item is being built, and none will be.
  void Stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    room_.notify_all();
    built_.notify_all();
    const std::lock_guard exclusive(exclusive_);
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
    std::map<int64_t, Result> unwanted;  // Freed after the unlock.
    const std::lock_guard lock(mutex_);
    unwanted.swap(results_);
  }

 private:
  struct Result {
    std::optional<Item> item;
    std::exception_ptr error;
  };

  bool Ended() const { return stopping_ || delivered_ == count_; }
  bool Ready() const {
    return inline_ || Ended() || results_.contains(delivered_);
  }

  std::optional<Item> BuildInline() {
    const std::lock_guard exclusive(exclusive_);
    if (Ended()) return std::nullopt;
    try {
      const CancelScope scope(&stopping_);
      return build_(0, delivered_++);
    } catch (const Cancelled&) {
      if (stopping_) return std::nullopt;
      --delivered_;  // An interrupted item is built again by the next call.
      throw;
    }
  }

  void Work(int worker) {
    const CancelScope scope(&stopping_);
    std::unique_lock lock(mutex_);
    while (true) {
      room_.wait(lock, [&] {
        return stopping_ || started_ == count_ ||
               started_ < delivered_ + window_;
      });
      if (stopping_ || started_ == count_) return;
      const int64_t index = started_++;
      lock.unlock();
      Result result;
      try {
        result.item = build_(worker, index);
      } catch (...) {
        result.error = std::current_exception();
      }
      lock.lock();
      results_.emplace(index, std::move(result));
      if (index == delivered_) built_.notify_all();
    }
  }

  const int64_t count_, window_;
  const bool inline_;
  const Build build_;
  std::mutex mutex_;
  std::mutex exclusive_;  // Held to build inline, and to join the threads.
  std::condition_variable room_, built_;
  std::atomic<bool> stopping_ = false;
  int64_t started_ = 0, delivered_ = 0;
  std::map<int64_t, Result> results_;
  std::vector<std::thread> threads_;
};

}  // namespace graph::detail
