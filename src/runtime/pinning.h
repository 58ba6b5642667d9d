// The process's pinned memory. CUDA registers a byte once and counts no
// references, so they are counted here, by address, for all GPUs and loaders.
#pragma once

#include <memory>

#include "runtime/backend.h"

namespace graph::detail {

enum class PinLimit {
  kNone,
  /// The ranks of a machine together pin no more than half of its memory, and
  /// a file's pages are never copied in order to be pinned.
  kFairShare,
};

/// Host memory that kernels can read. Its address is the one that they use.
class Pinning : public Buffer {
 public:
  using Buffer::Buffer;
  /// Whether kernels see what the host does. Where a file's own pages stand in
  /// for a private mapping, that ends with the first write to the mapping.
  virtual bool IsCurrent() const = 0;
};

/// Pins `bytes` at `data`, which `owner` keeps alive, until the last pinning
/// that overlaps them goes. Null if the driver or `limit` refuses. Thread-safe.
/// @throws OutOfMemory
std::shared_ptr<Pinning> Pin(Backend& backend, std::shared_ptr<Buffer> owner,
                             std::byte* data, size_t bytes, PinLimit limit);

}  // namespace graph::detail
