// cudaSetDevice cannot be undone: a thread that has chosen no GPU reports GPU
// 0, and going "back" there would make a context on it. The driver's stack of
// contexts restores exactly what there was, and the runtime uses its top.
#include <cudaTypedefs.h>

#include <array>
#include <atomic>

#include "runtime/cuda/status.h"

namespace graph::detail {
namespace {

// Fetched by name, so that the library loads where there is no driver.
template <typename Function>
Function Fetch(const char* name) {
  void* function = nullptr;
  CheckCuda(cudaGetDriverEntryPointByVersion(name, &function, 12000,
                                             cudaEnableDefault, nullptr),
            name);
  if (function == nullptr) {
    Fail<std::runtime_error>("the CUDA driver lacks ", name, "; update it");
  }
  return reinterpret_cast<Function>(function);
}

struct DriverCalls {
  PFN_cuDeviceGet_v2000 device = Fetch<decltype(device)>("cuDeviceGet");
  PFN_cuDevicePrimaryCtxRetain_v7000 retain =
      Fetch<decltype(retain)>("cuDevicePrimaryCtxRetain");
  PFN_cuCtxPushCurrent_v4000 push = Fetch<decltype(push)>("cuCtxPushCurrent");
  PFN_cuCtxPopCurrent_v4000 pop = Fetch<decltype(pop)>("cuCtxPopCurrent");
  PFN_cuThreadExchangeStreamCaptureMode_v10010 exchange_mode =
      Fetch<decltype(exchange_mode)>("cuThreadExchangeStreamCaptureMode");
};

const DriverCalls& TheDriver() {
  static const DriverCalls driver;
  return driver;
}

constinit std::array<std::atomic<CUcontext>, kMostGpus> contexts{};

}  // namespace

RelaxedCapture::RelaxedCapture() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  TheDriver().exchange_mode(&mode);
  previous_ = mode;
}

RelaxedCapture::~RelaxedCapture() {
  auto mode = static_cast<CUstreamCaptureMode>(previous_);
  TheDriver().exchange_mode(&mode);
}

void DeviceScope::Open(int index) {
  if (contexts[index] != nullptr) return;
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult status = TheDriver().device(&device, index);
  if (status == CUDA_SUCCESS) status = TheDriver().retain(&context, device);
  GRAPH_CHECK_ARG(status == CUDA_SUCCESS, "device is 'cuda:", index,
                  "', but the driver makes no context on it (error ", status,
                  "); it may be full, or reserved for another process");
  contexts[index] = context;
}

DeviceScope::DeviceScope(int index)
    : pushed_(TheDriver().push(contexts[index]) == CUDA_SUCCESS) {}

DeviceScope::~DeviceScope() {
  CUcontext popped = nullptr;
  if (pushed_) TheDriver().pop(&popped);
}

}  // namespace graph::detail
