#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graph/allocator.h"
#include "runtime/kernel_call.h"

namespace graph::detail {

/// A point in the work of a stream.
class Event {
 public:
  virtual ~Event() = default;
};

/// What the library needs from one device. There are three: the CPU, which does
/// everything at once, CUDA, and the device that the tests simulate. Calls that
/// take a stream only queue their work, unless they say that they wait.
class Backend : public Allocator {
 public:
  virtual int index() const = 0;
  /// Whether kernels come from nvcc, rather than from the host's compiler.
  virtual bool is_cuda() const { return false; }
  virtual size_t FreeBytes() = 0;
  /// Locks host memory where it lies, for as long as the result lives. The
  /// result's address is the one that kernels use. Null if it is refused, as an
  /// overlap is: share it through runtime/pinning.h.
  virtual std::shared_ptr<Buffer> Pin(void* data, size_t bytes,
                                      bool read_only) = 0;

  /// A stream that runs beside the others. It is never destroyed, since
  /// allocators keep free memory by stream.
  virtual Stream NewStream() = 0;
  virtual void Copy(Stream stream, void* to, const void* from,
                    size_t bytes) = 0;
  virtual void Fill(Stream stream, void* to, uint8_t byte, size_t bytes) = 0;
  virtual void Launch(Stream stream, const KernelCall& call) = 0;
  /// Prepares to launch the functions of `calls` as one. Null if it cannot.
  virtual std::unique_ptr<KernelChain> Chain(
      const std::vector<KernelCall>& /*calls*/) {
    return nullptr;
  }

  virtual std::shared_ptr<Event> Record(Stream stream) = 0;
  /// Holds back the later work of `stream` until `event` has passed.
  virtual void After(Stream stream, const Event& event) = 0;
  /// The time between two events that have passed.
  virtual double Seconds(const Event& start, const Event& end) = 0;
  /// Blocks until `stream` is idle.
  virtual void Wait(Stream stream) = 0;
  /// Blocks until every stream is idle. Only checked mode does this.
  virtual void WaitForAll() = 0;

  /// Hands out an idle stream, or a new one.
  Stream LeaseStream();
  void ReturnStream(Stream stream);
  /// The one stream for long-lived copies. An allocator gives a freed block
  /// only to its own stream, so on several it would reserve a table on each.
  Stream LastingStream();

 private:
  std::vector<Stream> idle_streams_;
  Stream lasting_stream_ = nullptr;
};

/// The backend of a GPU. Defined by the CUDA sources, or by their stand-in.
/// @throws std::invalid_argument if the GPU cannot be used.
Backend* CudaBackend(int index);

/// The CUDA version built in, as 1000 * major + 10 * minor; 0 for none.
int CudaVersion();

/// Names a range of this thread's time for NVIDIA's profilers.
void PushProfilerRange(const char* name);
void PopProfilerRange();

}  // namespace graph::detail
