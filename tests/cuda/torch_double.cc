#include "torch_double.h"

#include <cstdlib>
#include <cstring>

#include "cuda_double.h"

namespace graph::testing {
namespace {

constexpr int32_t kCpu = 0, kCuda = 1;
constexpr size_t kBlockStep = 512;

// Torch does not go back to a GPU that has no context, but remembers it.
thread_local int deferred_gpu = -1;
thread_local cudaStream_t current_stream = nullptr;
thread_local std::string last_message;

struct Tensor {
  void* data = nullptr;
  size_t bytes = 0;
  Memory memory = Memory::kHost;
  cudaStream_t stream = nullptr;
};

struct Guard {
  int gpu;
  cudaStream_t stream;
};

// A free block serves only its own stream.
auto& FreeBlocks() {
  static auto* blocks =
      new std::multimap<std::tuple<Memory, cudaStream_t, size_t>, void*>;
  return *blocks;
}

// The shim turns an exception into a status, and keeps its message.
int32_t Shim(const char* name, const std::function<void()>& body) {
  const std::lock_guard lock(Cuda().mutex);
  try {
    if (const auto failure = Torch().setup.next_failure.extract(name)) {
      throw std::runtime_error(failure.mapped());
    }
    body();
    return 0;
  } catch (const std::exception& error) {
    last_message = error.what();
    return 1;
  }
}

void* NewTensor(int64_t size, Memory memory) {
  Tensor tensor{nullptr, (size / kBlockStep + 1) * kBlockStep, memory,
                memory == Memory::kDevice ? current_stream : nullptr};
  cudaError_t status = cudaSuccess;
  if (auto block =
          FreeBlocks().extract({memory, tensor.stream, tensor.bytes})) {
    tensor.data = block.mapped();
  } else if (memory == Memory::kHost) {
    tensor.data = std::aligned_alloc(kBlockStep, tensor.bytes);
  } else if (memory == Memory::kPinned) {
    status = cudaHostAlloc(&tensor.data, tensor.bytes, 0);
  } else if ((status = cudaMalloc(&tensor.data, tensor.bytes)) == cudaSuccess) {
    Torch().reserved[tensor.stream] += tensor.bytes;
  }
  if (cudaGetLastError() != cudaSuccess && status != cudaSuccess) {
    throw std::runtime_error(status == cudaErrorMemoryAllocation
                                 ? "CUDA out of memory. Tried to allocate"
                                 : std::string("CUDA error: ") +
                                       cudaGetErrorString(status));
  }
  ++Torch().live_tensors;
  return new Tensor(tensor);
}

int32_t Empty(int64_t, const int64_t* sizes, const int64_t*, int32_t,
              int32_t type, int32_t index, void** tensor) {
  return Shim("aoti_torch_empty_strided", [&] {
    if (type == kCuda && index != Cuda().CurrentGpu()) {
      Cuda().Broke(cudaSuccess, "torch allocates without the stream's guard");
    }
    *tensor = NewTensor(*sizes, type == kCpu ? Memory::kHost : Memory::kDevice);
  });
}

int32_t EmptyPinned(int64_t, const int64_t* sizes, const int64_t*, int32_t,
                    int32_t, int32_t, void** tensor) {
  return Shim("aoti_torch_empty_strided_pinned",
              [&] { *tensor = NewTensor(*sizes, Memory::kPinned); });
}

int32_t Data(Tensor* tensor, void** data) {
  return Shim("aoti_torch_get_data_ptr", [&] { *data = tensor->data; });
}

// Only the Python bindings take views.
int32_t NoView() { return 1; }

int32_t Delete(Tensor* tensor) {
  return Shim("aoti_torch_delete_tensor_object", [&] {
    FreeBlocks().insert(
        {{tensor->memory, tensor->stream, tensor->bytes}, tensor->data});
    --Torch().live_tensors;
    delete tensor;
  });
}

int32_t EnterStream(cudaStream_t stream, int32_t gpu, Guard** guard) {
  return Shim("aoti_torch_create_cuda_stream_guard", [&] {
    *guard =
        new Guard{Torch().CurrentGpu(), std::exchange(current_stream, stream)};
    deferred_gpu = -1;
    cudaSetDevice(gpu);
  });
}

int32_t LeaveStream(Guard* guard) {
  return Shim("aoti_torch_delete_cuda_stream_guard", [&] {
    current_stream = guard->stream;
    if (Cuda().has_context[guard->gpu]) {
      cudaSetDevice(guard->gpu);
    } else {
      deferred_gpu = guard->gpu;
    }
    delete guard;
  });
}

const char* LastMessage() { return last_message.c_str(); }

template <int32_t kCode>
int32_t Code() {
  return kCode;
}

void* FindInTorch(const char* name) {
  const auto any = [](auto* function) {
    return reinterpret_cast<void*>(function);
  };
  const std::map<std::string, void*> functions{
      {"aoti_torch_dtype_uint8", any(&Code<0>)},
      {"aoti_torch_device_type_cpu", any(&Code<kCpu>)},
      {"aoti_torch_device_type_cuda", any(&Code<kCuda>)},
      {"aoti_torch_empty_strided", any(Empty)},
      {"aoti_torch_empty_strided_pinned", any(EmptyPinned)},
      {"aoti_torch_get_data_ptr", any(Data)},
      {"aoti_torch__reinterpret_tensor", any(NoView)},
      {"aoti_torch_delete_tensor_object", any(Delete)},
      {"aoti_torch_create_cuda_stream_guard", any(EnterStream)},
      {"aoti_torch_delete_cuda_stream_guard", any(LeaveStream)},
      {"torch_exception_get_what_without_backtrace", any(LastMessage)}};
  return Torch().setup.missing.contains(name) ? nullptr : functions.at(name);
}

}  // namespace

int TorchDouble::CurrentGpu() const {
  return deferred_gpu >= 0 ? deferred_gpu : Cuda().CurrentGpu();
}

TorchDouble& Torch() {
  static auto* torch = new TorchDouble;
  return *torch;
}

}  // namespace graph::testing

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __wrap_dlopen(const char* library, int) {
  return std::strstr(library, "libtorch") ? &graph::testing::Torch() : nullptr;
}

extern "C" void* __wrap_dlsym(void*, const char* name) {
  return graph::testing::FindInTorch(name);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
