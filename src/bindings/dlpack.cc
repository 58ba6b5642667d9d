#include "bindings/dlpack.h"

namespace graph::bindings {
namespace {

constexpr const char* kUnclaimed = "dltensor";

// The layout of DLPack's DLManagedTensor, which every torch accepts, and then
// what it points to.
struct Managed {
  void* data;
  int32_t device_type;  // 1 is the CPU, 2 is CUDA.
  int32_t device_id;
  int32_t ndim = 1;
  uint8_t type_code = 1;  // Unsigned.
  uint8_t type_bits = 8;
  uint16_t type_lanes = 1;
  int64_t* shape = &size;
  int64_t* strides = &stride;
  uint64_t byte_offset = 0;
  void* manager = nullptr;
  void (*deleter)(Managed*) = [](Managed* self) { delete self; };

  int64_t size = 0;
  int64_t stride = 1;
  std::shared_ptr<Buffer> owner = nullptr;
};

// A consumer renames the capsule when it takes the tensor over.
void DeleteIfUnclaimed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnclaimed) == 0) return;
  delete static_cast<Managed*>(PyCapsule_GetPointer(capsule, kUnclaimed));
}

}  // namespace

py::capsule ToDlpack(const Array& array) {
  const Device device = array.device();
  auto* managed = new Managed{array.data(), device.is_cpu() ? 1 : 2,
                              std::max(device.index(), 0)};
  managed->size = array.shape().bytes();
  managed->owner = array.buffer();
  return py::capsule(managed, kUnclaimed, DeleteIfUnclaimed);
}

}  // namespace graph::bindings
