// Reaches torch's allocators through the C functions of
// torch/csrc/inductor/aoti_torch/c/shim.h, looked up at run time. Nothing here
// is compiled or linked against torch, so one build serves every version.
#include "runtime/torch_adapter.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "runtime/backend.h"
#include "runtime/capture.h"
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
  const char* (*last_message)();  // From torch 2.13. Earlier ones log it.

  bool Load() {
    constexpr const char* kCpu = "libtorch_cpu.so";
    constexpr const char* kCuda = "libtorch_cuda.so";
    Find(kCpu, "aoti_torch_empty_strided_pinned", empty_pinned);
    Find(kCpu, "torch_exception_get_what_without_backtrace", last_message);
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

  // Why this thread's last call failed, or nothing.
  std::string Reason() const { return last_message ? last_message() : ""; }

  void Check(Status status, const char* action) const {
    if (status == 0) return;
    Fail<std::runtime_error>("torch failed to ", action, ": ",
                             last_message ? Reason() : "see its log on stderr");
  }
};

// The caching allocator ties a block to the stream that is current.
class TorchStreamScope {
 public:
  TorchStreamScope(const Shim& shim, const MemoryRequest& request)
      : shim_(shim) {
    shim.Check(
        shim.enter_stream(request.stream, request.device.index(), &guard_),
        "switch streams");
  }
  TorchStreamScope(const TorchStreamScope&) = delete;
  TorchStreamScope& operator=(const TorchStreamScope&) = delete;
  ~TorchStreamScope() { shim_.leave_stream(guard_); }

 private:
  const Shim& shim_;
  RelaxedCapture relaxed_;
  void* guard_ = nullptr;
};

constexpr int64_t kUnitStride = 1;

class TorchBuffer : public Buffer {
 public:
  TorchBuffer(const Shim& shim, void* tensor, void* data,
              const MemoryRequest& request)
      : Buffer(data, request.bytes, request.memory),
        shim_(shim),
        tensor_(tensor) {}
  ~TorchBuffer() override {
    std::optional<RelaxedCapture> relaxed;
    if (memory() != Memory::kHost) relaxed.emplace();
    shim_.release(tensor_);
  }

  void* tensor() const override { return tensor_; }

  void* NewView(int64_t offset, const ByteShape& shape) const {
    void* view = nullptr;
    shim_.Check(shim_.view(tensor_, shape.ndim, shape.sizes, shape.strides,
                           offset, &view),
                "make a view");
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
    std::unique_ptr<void, Status (*)(void*)> tensor(NewTensor(request),
                                                    shim_.release);
    void* data = nullptr;
    shim_.Check(shim_.data(tensor.get(), &data), "give a tensor's address");
    return std::make_shared<TorchBuffer>(shim_, tensor.release(), data,
                                         request);
  }

 private:
  bool Serves(const MemoryRequest& request) const {
    if (request.memory == Memory::kHost) return true;
    return request.device.backend().is_cuda() && shim_.enter_stream &&
           shim_.leave_stream &&
           (request.memory == Memory::kDevice || shim_.empty_pinned);
  }

  void* NewTensor(const MemoryRequest& request) const {
    std::optional<TorchStreamScope> scope;
    if (request.memory != Memory::kHost) scope.emplace(shim_, request);
    const bool on_gpu = request.memory == Memory::kDevice;
    const Empty empty =
        request.memory == Memory::kPinned ? shim_.empty_pinned : shim_.empty;
    const auto bytes = static_cast<int64_t>(request.bytes);
    void* tensor = nullptr;
    const Status status = empty(1, &bytes, &kUnitStride, shim_.uint8(),
                                on_gpu ? shim_.cuda() : shim_.cpu(),
                                on_gpu ? request.device.index() : -1, &tensor);
    if (status != 0 && LackedMemory(request)) {
      Fail<OutOfMemory>("torch could not allocate ", request.bytes >> 20,
                        " MiB for ", request.device.name(),
                        "; lower batch_size, the fan-outs or prefetch, or "
                        "place a table 'pinned'");
    }
    shim_.Check(status, "allocate");
    return tensor;
  }

  // The shim has one status for every failure. Where it gives no message
  // either, a GPU that has failed throws its own error when it is waited for.
  bool LackedMemory(const MemoryRequest& request) const {
    if (shim_.last_message == nullptr) {
      request.device.backend().Wait(request.stream);
      return true;
    }
    const std::string reason = shim_.Reason();
    return std::ranges::any_of(
        std::array{"out of memory", "can't allocate memory",
                   "not enough memory", "bad_alloc"},
        [&](const char* sign) {
          return reason.find(sign) != std::string::npos;
        });
  }

  Shim shim_;
};

}  // namespace

bool HasTorchAdapter() { return true; }

void* NewTorchView(const Buffer& buffer, int64_t offset,
                   const ByteShape& shape) {
  return dynamic_cast<const TorchBuffer&>(buffer).NewView(offset, shape);
}

}  // namespace detail

std::shared_ptr<Allocator> TorchAllocator() {
  detail::Shim shim{};
  return shim.Load() ? std::make_shared<detail::TorchAdapter>(shim) : nullptr;
}

}  // namespace graph
