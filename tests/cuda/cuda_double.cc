// Contexts, capture modes, errors, streams and events.
#include "cuda_double.h"

#include <cuda.h>

#include <deque>

namespace graph::testing {
namespace {

struct ThreadState {
  std::vector<int> contexts;  // The driver's stack, as GPUs.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  cudaError_t last_error = cudaSuccess;
  const char* call = "";
};
thread_local ThreadState this_thread;

struct EventState {
  int gpu;
  bool timed;
  bool destroyed = false;
  std::shared_ptr<detail::Event> mark = nullptr;
};

EventState* Live(cudaEvent_t event) {
  auto* state = reinterpret_cast<EventState*>(event);
  return state != nullptr && !state->destroyed ? state : nullptr;
}

cudaError_t NoEvent() {
  return Cuda().Broke(cudaErrorInvalidResourceHandle, "no such event");
}

cudaError_t Note(cudaError_t status) {
  if (status != cudaSuccess) this_thread.last_error = status;
  return status;
}

bool CaptureForbids() {
  const auto& capture = Cuda().setup.capture;
  if (!capture || this_thread.mode == cudaStreamCaptureModeRelaxed) {
    return false;
  }
  return capture->thread == std::this_thread::get_id()
             ? capture->mode != cudaStreamCaptureModeRelaxed
             : capture->mode == cudaStreamCaptureModeGlobal &&
                   this_thread.mode == cudaStreamCaptureModeGlobal;
}

void RefreshAliases() {
  for (const auto& [host, range] : Cuda().ranges) {
    if (range.alias != nullptr) std::copy_n(host, range.bytes, range.alias);
  }
}

CUresult GetDevice(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult RetainContext(CUcontext* context, CUdevice device) {
  const std::lock_guard lock(Cuda().mutex);
  if (Cuda().setup.next_failure.erase("cuDevicePrimaryCtxRetain") > 0) {
    return CUDA_ERROR_DEVICE_UNAVAILABLE;
  }
  Cuda().has_context[device] = true;
  *context = reinterpret_cast<CUcontext>(&Cuda().gpus[device]);
  return CUDA_SUCCESS;
}

CUresult PushContext(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  this_thread.contexts.push_back(static_cast<int>(
      reinterpret_cast<SimulatedGpu*>(context) - Cuda().gpus.data()));
  return CUDA_SUCCESS;
}

CUresult PopContext(CUcontext* /*popped*/) {
  if (this_thread.contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  this_thread.contexts.pop_back();
  return CUDA_SUCCESS;
}

CUresult ExchangeMode(CUstreamCaptureMode* mode) {
  *mode = static_cast<CUstreamCaptureMode>(std::exchange(
      this_thread.mode, static_cast<cudaStreamCaptureMode>(*mode)));
  return CUDA_SUCCESS;
}

}  // namespace

// Never destroyed, like the backends that use it.
CudaDouble& Cuda() {
  static auto* cuda = new CudaDouble;
  return *cuda;
}

int CudaDouble::CurrentGpu() const {
  return this_thread.contexts.empty() ? 0 : this_thread.contexts.back();
}

cudaError_t CudaDouble::Call(const char* name,
                             const std::function<cudaError_t()>& body) {
  const std::lock_guard lock(mutex);
  this_thread.call = name;
  ++calls[name];
  if (this_thread.contexts.empty()) {
    this_thread.contexts.push_back(0);
    has_context[0] = true;
    Broke(cudaSuccess, "it made a context on GPU 0, which nobody chose");
  }
  if (const auto failure = setup.next_failure.extract(name)) {
    return Note(failure.mapped());
  }
  return Note(setup.fault != cudaSuccess ? setup.fault : body());
}

cudaError_t CudaDouble::UnsafeCall(const char* name,
                                   const std::function<cudaError_t()>& body) {
  return Call(name, [&] {
    return CaptureForbids()
               ? Broke(cudaErrorStreamCaptureUnsupported, "it broke a capture")
               : body();
  });
}

cudaError_t CudaDouble::Broke(cudaError_t error, const std::string& rule) {
  broken_rules.push_back(this_thread.call + (": " + rule));
  return error;
}

cudaError_t CudaDouble::CheckStream(cudaStream_t stream) {
  if (stream == nullptr) return cudaSuccess;
  const auto found = streams.find(stream);
  if (found == streams.end() || found->second != CurrentGpu()) {
    return Broke(cudaErrorInvalidResourceHandle,
                 "the stream is not one of the current GPU");
  }
  if (setup.capture && setup.capture->stream == stream) {
    return Broke(cudaErrorStreamCaptureIsolation, "it joined a capture");
  }
  return cudaSuccess;
}

}  // namespace graph::testing

using namespace graph::testing;  // NOLINT(google-build-using-namespace)

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol,
                                             void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  const std::map<std::string, void*> functions{
      {"cuDeviceGet", reinterpret_cast<void*>(GetDevice)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(RetainContext)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(PushContext)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(PopContext)},
      {"cuThreadExchangeStreamCaptureMode",
       reinterpret_cast<void*>(ExchangeMode)}};
  *function = functions.at(symbol);
  return cudaSuccess;
}

cudaError_t cudaGetLastError() {
  return std::exchange(this_thread.last_error, cudaSuccess);
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorIllegalAddress       ? "an illegal memory access"
         : error == cudaErrorInsufficientDriver ? "the driver is too old"
                                                : "some error";
}

cudaError_t cudaGetDeviceCount(int* count) {
  const std::lock_guard lock(Cuda().mutex);
  if (const auto failure = Cuda().setup.next_failure.extract(__func__)) {
    return Note(failure.mapped());
  }
  *count = CudaDouble::kGpus;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = Cuda().CurrentGpu();
  return cudaSuccess;
}

// It makes the GPU's context, and replaces the top of the thread's stack.
cudaError_t cudaSetDevice(int device) {
  const std::lock_guard lock(Cuda().mutex);
  Cuda().has_context.at(device) = true;
  if (!this_thread.contexts.empty()) this_thread.contexts.pop_back();
  this_thread.contexts.push_back(device);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return Cuda().Call(__func__, [&] {
    *least = 0;
    *greatest = -5;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags,
                                         int) {
  return Cuda().Call(__func__, [&] {
    if (flags != cudaStreamNonBlocking) {
      Cuda().Broke(cudaSuccess, "the stream waits for the default stream");
    }
    *stream = static_cast<cudaStream_t>(Cuda().gpu().NewStream());
    Cuda().streams[*stream] = Cuda().CurrentGpu();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  cudaStreamCaptureStatus* status) {
  return Cuda().Call(__func__, [&] {
    const auto& capture = Cuda().setup.capture;
    *status = capture && capture->stream == stream
                  ? cudaStreamCaptureStatusActive
                  : cudaStreamCaptureStatusNone;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Cuda().UnsafeCall(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    RefreshAliases();
    Cuda().gpu().Wait(stream);
    return cudaSuccess;
  });
}

// It would wait for the captured stream, so no mode allows it.
cudaError_t cudaDeviceSynchronize() {
  return Cuda().Call(__func__, [] {
    if (Cuda().setup.capture) {
      return Cuda().Broke(cudaErrorStreamCaptureUnsupported,
                          "it broke a capture");
    }
    RefreshAliases();
    Cuda().gpu().WaitForAll();
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Cuda().Call(__func__, [&] {
    static auto* events = new std::deque<EventState>;  // Never reused.
    events->push_back(
        {Cuda().CurrentGpu(), (flags & cudaEventDisableTiming) == 0});
    *event = reinterpret_cast<cudaEvent_t>(&events->back());
    ++Cuda().live_handles;
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return Cuda().Call(__func__, [&] {
    if (Live(event) == nullptr) return NoEvent();
    Live(event)->destroyed = true;
    --Cuda().live_handles;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Cuda().Call(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    EventState* state = Live(event);
    if (state == nullptr || state->gpu != Cuda().CurrentGpu()) return NoEvent();
    state->mark = Cuda().gpu().Record(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned) {
  return Cuda().Call(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    const EventState* state = Live(event);
    if (state == nullptr || state->gpu != Cuda().CurrentGpu()) return NoEvent();
    if (state->mark) Cuda().gpu().After(stream, *state->mark);
    return cudaSuccess;
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start,
                                 cudaEvent_t end) {
  return Cuda().UnsafeCall(__func__, [&] {
    for (const EventState* state : {Live(start), Live(end)}) {
      if (state == nullptr || !state->mark || !state->timed) return NoEvent();
    }
    try {
      *ms = static_cast<float>(
          1e3 * Cuda().gpu().Seconds(*Live(start)->mark, *Live(end)->mark));
    } catch (const std::logic_error& error) {
      return Cuda().Broke(cudaErrorNotReady, error.what());
    }
    return cudaSuccess;
  });
}
