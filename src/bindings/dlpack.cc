#include "bindings/dlpack.h"

#include <dlpack/dlpack.h>

namespace graph::bindings {
namespace {

constexpr const char* kUnclaimed = "dltensor";

// The unversioned tensor, which every torch accepts, and what it points to.
struct Managed {
  DLManagedTensor tensor = {};
  detail::ByteShape shape = {};
  std::shared_ptr<Buffer> owner = nullptr;
};

void DeleteManaged(DLManagedTensor* tensor) {
  delete static_cast<Managed*>(tensor->manager_ctx);
}

// A consumer renames the capsule when it takes the tensor over.
void DeleteIfUnclaimed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnclaimed) == 0) return;
  DeleteManaged(
      static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, kUnclaimed)));
}

}  // namespace

py::capsule ToDlpack(const Array& array, const detail::ByteShape& shape) {
  const Device device = array.device();
  auto* managed = new Managed{.shape = shape, .owner = array.buffer()};
  managed->tensor = {
      .dl_tensor = {.data = array.data(),
                    .device = device.is_cpu()
                                  ? DLDevice{kDLCPU, 0}
                                  : DLDevice{kDLCUDA, device.index()},
                    .ndim = shape.ndim,
                    .dtype = {.code = kDLUInt, .bits = 8, .lanes = 1},
                    .shape = managed->shape.sizes,
                    .strides = managed->shape.strides,
                    .byte_offset = 0},
      .manager_ctx = managed,
      .deleter = DeleteManaged};
  return py::capsule(&managed->tensor, kUnclaimed, DeleteIfUnclaimed);
}

}  // namespace graph::bindings
