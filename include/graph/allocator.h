// The tensor dispatcher: the interface through which a framework lends the
// library its allocators.
#pragma once

#include <cstddef>
#include <memory>

#include "graph/device.h"

namespace graph {

enum class Memory { kHost, kPinned, kDevice };

/// Memory with its owner. Destroying the buffer, on any thread, frees it.
class Buffer {
 public:
  Buffer(void* data, size_t bytes, Memory memory)
      : data_(static_cast<std::byte*>(data)), bytes_(bytes), memory_(memory) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  std::byte* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  Memory memory() const { return memory_; }

  /// The AtenTensorHandle of the byte tensor that owns the memory, if any.
  virtual void* tensor() const { return nullptr; }
  /// Says that `stream` uses the memory from now on, so that it is reused only
  /// after the work that `stream` holds when the buffer is destroyed.
  virtual void ReleaseOn(Stream /*stream*/) {}

 private:
  std::byte* data_;
  size_t bytes_;
  Memory memory_;
};

struct MemoryRequest {
  size_t bytes = 0;
  Memory memory = Memory::kHost;
  Device device = {};       ///< The GPU, for pinned and device memory.
  Stream stream = nullptr;  ///< The stream that first uses device memory.
};

class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Returns memory aligned to 64 bytes, or null to have the library allocate
  /// for itself. Called from worker threads, several at once.
  /// @throws OutOfMemory
  virtual std::shared_ptr<Buffer> Allocate(const MemoryRequest& request) = 0;
};

/// The allocators of the LibTorch that this process has loaded, reached through
/// its stable C ABI. Null if there is none, if it lacks that ABI, or if the
/// library was built with GRAPH_TORCH_ADAPTER=OFF.
std::shared_ptr<Allocator> TorchAllocator();

}  // namespace graph
