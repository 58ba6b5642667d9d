#include "runtime/backend.h"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/cuda/launch.h"
#include "runtime/cuda/status.h"
#include "runtime/fork.h"

namespace graph::detail {
namespace {

cudaStream_t Native(Stream stream) { return static_cast<cudaStream_t>(stream); }

// Destructors cannot report, and at exit the driver may be gone already.
void Ignore(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

class CudaEvent : public Event {
 public:
  explicit CudaEvent(int index) : index_(index) {
    CheckCuda(cudaEventCreate(&event_), "cudaEventCreate");
  }
  ~CudaEvent() override {
    const DeviceScope scope(index_);
    Ignore(cudaEventDestroy(event_));
  }

  static cudaEvent_t Of(const Event& event) {
    return static_cast<const CudaEvent&>(event).event_;
  }

 private:
  int index_;
  cudaEvent_t event_ = nullptr;
};

class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(void* data, const MemoryRequest& request)
      : Buffer(data, request.bytes, Memory::kDevice),
        index_(request.device.index()),
        stream_(request.stream) {}
  ~DeviceBuffer() override {
    const DeviceScope scope(index_);
    Ignore(cudaFreeAsync(data(), Native(stream_)));
  }

  void ReleaseOn(Stream stream) override { stream_ = stream; }

 private:
  int index_;
  Stream stream_;
};

// Pinned memory, which `release` frees or unlocks. Null leaves it as it is.
class PinnedBuffer : public Buffer {
 public:
  using Release = cudaError_t (*)(void*);

  PinnedBuffer(void* data, size_t bytes, int index, void* host, Release release)
      : Buffer(data, bytes, Memory::kPinned),
        index_(index),
        host_(host),
        release_(release) {}
  ~PinnedBuffer() override {
    const DeviceScope scope(index_);
    if (release_ != nullptr) Ignore(release_(host_));
  }

 private:
  int index_;
  void* host_;
  Release release_;
};

class CudaGpu final : public Backend {
 public:
  explicit CudaGpu(int index) : index_(index) {}

  int index() const override { return index_; }
  bool is_cuda() const override { return true; }

  std::shared_ptr<Buffer> Allocate(const MemoryRequest& request) override {
    const DeviceScope scope(index_);
    const size_t bytes = std::max<size_t>(request.bytes, 1);
    void* data = nullptr;
    if (request.memory == Memory::kPinned) {
      CheckCuda(cudaHostAlloc(&data, bytes, cudaHostAllocPortable),
                "cudaHostAlloc");
      return std::make_shared<PinnedBuffer>(data, request.bytes, index_, data,
                                            cudaFreeHost);
    }
    CheckCuda(cudaMallocFromPoolAsync(&data, bytes, MemoryPool(),
                                      Native(request.stream)),
              "cudaMallocFromPoolAsync");
    return std::make_shared<DeviceBuffer>(data, request);
  }

  size_t FreeBytes() override {
    const DeviceScope scope(index_);
    size_t free = 0;
    size_t total = 0;
    CheckCuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return free;
  }

  std::shared_ptr<Buffer> Pin(void* data, size_t bytes,
                              bool read_only) override {
    const DeviceScope scope(index_);
    PinnedBuffer::Release release = nullptr;
    // What the user has pinned is theirs to unpin.
    if (!IsPinned(data) || !IsPinned(static_cast<char*>(data) + bytes - 1)) {
      const cudaError_t status =
          cudaHostRegister(data, bytes,
                           cudaHostRegisterPortable | cudaHostRegisterMapped |
                               (read_only ? cudaHostRegisterReadOnly : 0));
      Ignore(status);
      if (status != cudaSuccess) return nullptr;
      release = cudaHostUnregister;
    }
    void* mapped = nullptr;
    const cudaError_t status = cudaHostGetDevicePointer(&mapped, data, 0);
    Ignore(status);
    auto buffer =
        std::make_shared<PinnedBuffer>(mapped, bytes, index_, data, release);
    return status == cudaSuccess ? buffer : nullptr;
  }

  Stream NewStream() override {
    const DeviceScope scope(index_);
    int least = 0;
    int greatest = 0;
    CheckCuda(cudaDeviceGetStreamPriorityRange(&least, &greatest),
              "cudaDeviceGetStreamPriorityRange");
    // Our kernels are short and the model waits for them, so they go first.
    cudaStream_t stream = nullptr;
    CheckCuda(
        cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest),
        "cudaStreamCreateWithPriority");
    return stream;
  }

  void Copy(Stream stream, void* to, const void* from, size_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(index_);
    CheckCuda(
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, Native(stream)),
        "cudaMemcpyAsync");
  }

  void Fill(Stream stream, void* to, uint8_t byte, size_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(index_);
    CheckCuda(cudaMemsetAsync(to, byte, bytes, Native(stream)),
              "cudaMemsetAsync");
  }

  void Launch(Stream stream, const KernelCall& call) override {
    LaunchOnCuda(index_, stream, call);
  }

  std::unique_ptr<KernelChain> Chain(
      const std::vector<KernelCall>& calls) override {
    return ChainOnCuda(index_, calls);
  }

  std::shared_ptr<Event> Record(Stream stream) override {
    const DeviceScope scope(index_);
    RequireUncaptured(stream);
    auto event = std::make_shared<CudaEvent>(index_);
    CheckCuda(cudaEventRecord(CudaEvent::Of(*event), Native(stream)),
              "cudaEventRecord");
    return event;
  }

  void After(Stream stream, const Event& event) override {
    const DeviceScope scope(index_);
    RequireUncaptured(stream);
    CheckCuda(cudaStreamWaitEvent(Native(stream), CudaEvent::Of(event)),
              "cudaStreamWaitEvent");
  }

  double Seconds(const Event& start, const Event& end) override {
    const DeviceScope scope(index_);
    float milliseconds = 0;
    CheckCuda(cudaEventElapsedTime(&milliseconds, CudaEvent::Of(start),
                                   CudaEvent::Of(end)),
              "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

  void Wait(Stream stream) override {
    const DeviceScope scope(index_);
    CheckCuda(cudaStreamSynchronize(Native(stream)), "cudaStreamSynchronize");
  }

  void WaitForAll() override {
    const DeviceScope scope(index_);
    CheckCuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }

 private:
  // An event would draw a worker's stream into the user's capture.
  static void RequireUncaptured(Stream stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    CheckCuda(cudaStreamIsCapturing(Native(stream), &status),
              "cudaStreamIsCapturing");
    GRAPH_CHECK_ARG(status == cudaStreamCaptureStatusNone,
                    "the current stream is being captured as a CUDA graph; "
                    "take the batch before the capture begins");
  }

  static bool IsPinned(const void* address) {
    cudaPointerAttributes attributes{};
    Ignore(cudaPointerGetAttributes(&attributes, address));
    return attributes.type == cudaMemoryTypeHost;
  }

  // The GPU's default pool gives all its idle memory back at every wait, and
  // its settings are the application's. Ours keeps enough for a few batches.
  cudaMemPool_t MemoryPool() {
    cudaMemPool_t pool = pool_;
    if (pool != nullptr) return pool;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, index_};
    CheckCuda(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
    uint64_t kept = uint64_t{2} << 30;
    Ignore(
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    cudaMemPool_t first = nullptr;
    if (pool_.compare_exchange_strong(first, pool)) return pool;
    Ignore(cudaMemPoolDestroy(pool));
    return first;
  }

  int index_;
  std::atomic<cudaMemPool_t> pool_ = nullptr;
};

}  // namespace

Backend* CudaBackend(int index) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  Ignore(status);
  GRAPH_CHECK_ARG(
      status == cudaSuccess, "device is 'cuda:", index,
      "', but CUDA cannot start (", cudaGetErrorString(status),
      "). This build needs a GPU, a driver for CUDA ", CUDART_VERSION / 1000,
      ", and a process not forked after CUDA started; or use 'cpu'");
  GRAPH_CHECK_ARG(index >= 0 && index < std::min(count, kMostGpus),
                  "device is 'cuda:", index, "', but there are ", count,
                  " GPUs; use a lower index");
  DeviceScope::Open(index);
  // Never destroyed: buffers may still be freed while the process exits.
  static constinit std::array<CudaGpu*, kMostGpus> gpus{};
  const auto lock = LockShared();
  if (gpus[index] == nullptr) gpus[index] = new CudaGpu(index);
  return gpus[index];
}

int CudaVersion() { return CUDART_VERSION; }

void PushProfilerRange(const char* name) { nvtxRangePushA(name); }
void PopProfilerRange() { nvtxRangePop(); }

}  // namespace graph::detail
