#pragma once

#include <memory>

#include "graph/allocator.h"
#include "graph/device.h"

namespace graph {
namespace detail {
class StreamContext;
}

/// The device, stream and allocator that a call works with, and the scratch
/// memory that calls share. One thread uses a context at a time; its results
/// may outlive it. On CUDA, results are ready in the order of the stream.
class Context {
 public:
  explicit Context(Device device = {}, Stream stream = nullptr,
                   std::shared_ptr<Allocator> allocator = nullptr);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  /// Waits for the stream.
  ~Context();

  Device device() const;
  /// Blocks until the stream has run all that it holds.
  void Wait();

  detail::StreamContext& stream_context() { return *ctx_; }
  /// Another name for stream_context.
  detail::StreamContext& lane() { return *ctx_; }

 private:
  std::unique_ptr<detail::StreamContext> ctx_;
};

}  // namespace graph
