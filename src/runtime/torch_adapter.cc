// Reaches torch's allocators through the C functions of
// torch/csrc/inductor/aoti_torch/c/shim.h, looked up at run time. Nothing here
// is compiled or linked against torch, so one build serves every version.
#include "runtime/torch_adapter.h"

#include <dlfcn.h>

#include "runtime/backend.h"
#include "runtime/check.h"

namespace graph {
namespace detail {
namespace {

using Status = int32_t;  // Zero is success.
using Empty = Status (*)(int64_t ndim, const int64_t* sizes,
                         const int64_t* strides, int32_t dtype,
                         int32_t device_type, int32_t device_index,
                         void** tensor);

// Sets `function` from a library that is already loaded, or to null.
template <typename Function>
bool Find(const char* library, const char* name, Function& function) {
  // The handle stays open, as tensors may be freed until the process ends.
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  function = reinterpret_cast<Function>(handle ? dlsym(handle, name) : nullptr);
  return function != nullptr;
}

struct Shim {
  int32_t (*uint8)();
  int32_t (*cpu)();
  int32_t (*cuda)();
  Empty empty;
  Empty empty_pinned;  // Only in later versions.
  Status (*data)(void* tensor, void** data);
  Status (*view)(void* tensor, int64_t ndim, const int64_t* sizes,
                 const int64_t* strides, int64_t offset, void** view);
  Status (*release)(void* tensor);
  Status (*enter_stream)(void* stream, int32_t device_index, void** guard);
  Status (*leave_stream)(void* guard);

  bool Load() {
    constexpr const char* kCpu = "libtorch_cpu.so";
    constexpr const char* kCuda = "libtorch_cuda.so";
    Find(kCpu, "aoti_torch_empty_strided_pinned", empty_pinned);
    Find(kCuda, "aoti_torch_create_cuda_stream_guard", enter_stream);
    Find(kCuda, "aoti_torch_delete_cuda_stream_guard", leave_stream);
    return Find(kCpu, "aoti_torch_dtype_uint8", uint8) &&
           Find(kCpu, "aoti_torch_device_type_cpu", cpu) &&
           Find(kCpu, "aoti_torch_device_type_cuda", cuda) &&
           Find(kCpu, "aoti_torch_empty_strided", empty) &&
           Find(kCpu, "aoti_torch_get_data_ptr", data) &&
           Find(kCpu, "aoti_torch__reinterpret_tensor", view) &&
           Find(kCpu, "aoti_torch_delete_tensor_object", release);
  }
};

constexpr int64_t kUnitStride = 1;

class TorchBuffer : public Buffer {
 public:
  TorchBuffer(const Shim& shim, void* tensor, void* data,
              const MemoryRequest& request)
      : Buffer(data, request.bytes, request.memory),
        shim_(shim),
        tensor_(tensor) {}
  ~TorchBuffer() override { shim_.release(tensor_); }

  void* tensor() const override { return tensor_; }

  void* NewView(int64_t offset, int64_t bytes) const {
    void* view = nullptr;
    if (shim_.view(tensor_, 1, &bytes, &kUnitStride, offset, &view) != 0) {
      Fail<std::runtime_error>("torch refused a view of ", bytes, " bytes");
    }
    return view;
  }

 private:
  Shim shim_;
  void* tensor_;
};

class TorchAdapter : public Allocator {
 public:
  explicit TorchAdapter(const Shim& shim) : shim_(shim) {}

  std::shared_ptr<Buffer> Allocate(const MemoryRequest& request) override {
    if (!Serves(request)) return nullptr;
    void* tensor = nullptr;
    void* data = nullptr;
    if (NewTensor(request, &tensor) != 0 || shim_.data(tensor, &data) != 0) {
      Fail<OutOfMemory>("torch could not allocate ", request.bytes >> 20,
                        " MiB for ", request.device.name(),
                        "; lower batch_size, the fan-outs or prefetch, or "
                        "place a table 'pinned'");
    }
    return std::make_shared<TorchBuffer>(shim_, tensor, data, request);
  }

 private:
  bool Serves(const MemoryRequest& request) const {
    if (request.memory == Memory::kHost) return true;
    return request.device.backend().is_cuda() && shim_.enter_stream &&
           shim_.leave_stream &&
           (request.memory == Memory::kDevice || shim_.empty_pinned);
  }

  Status NewTensor(const MemoryRequest& request, void** tensor) const {
    const auto bytes = static_cast<int64_t>(request.bytes);
    const auto call = [&](Empty empty, int32_t type, int32_t index) {
      return empty(1, &bytes, &kUnitStride, shim_.uint8(), type, index, tensor);
    };
    if (request.memory == Memory::kHost) {
      return call(shim_.empty, shim_.cpu(), -1);
    }
    // The caching allocator ties a block to the stream that is current.
    void* guard = nullptr;
    const int index = request.device.index();
    if (shim_.enter_stream(request.stream, index, &guard) != 0) return 1;
    const Status status = request.memory == Memory::kPinned
                              ? call(shim_.empty_pinned, shim_.cpu(), -1)
                              : call(shim_.empty, shim_.cuda(), index);
    shim_.leave_stream(guard);
    return status;
  }

  Shim shim_;
};

}  // namespace

bool HasTorchAdapter() { return true; }

void* NewTorchView(const Buffer& buffer, int64_t offset, int64_t bytes) {
  return dynamic_cast<const TorchBuffer&>(buffer).NewView(offset, bytes);
}

}  // namespace detail

std::shared_ptr<Allocator> TorchAllocator() {
  detail::Shim shim{};
  return shim.Load() ? std::make_shared<detail::TorchAdapter>(shim) : nullptr;
}

}  // namespace graph
