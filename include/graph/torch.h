// Conversions for programs that link LibTorch. The library itself never
// includes this file, so it works with the version that the program builds on.
#pragma once

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <stdexcept>
#include <vector>

#include "graph/array.h"

namespace graph {

/// A tensor that shares the array's memory, and keeps it alive. On a GPU, call
/// it with the stream current that the array was made ready for.
inline at::Tensor ToTensor(const Array& array) {
  constexpr at::ScalarType kTypes[] = {at::kByte, at::kInt, at::kLong,
                                       at::kFloat, at::kDouble};
  const Shape shape = array.shape();
  std::vector<int64_t> sizes{shape.rows};
  std::vector<int64_t> strides{array.row_stride() / shape.item_bytes()};
  if (shape.cols != Shape::kVector) {
    sizes.push_back(shape.cols);
    strides.push_back(1);
  }
  const at::Device device =
      array.device().is_cpu()
          ? at::Device(at::kCPU)
          : at::Device(at::kCUDA,
                       static_cast<c10::DeviceIndex>(array.device().index()));
  if (device.is_cuda() && array.buffer()->tensor() != nullptr) {
    static_cast<at::Tensor*>(array.buffer()->tensor())
        ->record_stream(
            c10::impl::VirtualGuardImpl(at::kCUDA).getStream(device));
  }
  return at::from_blob(
      array.data(), sizes, strides, [owner = array.buffer()](void*) {},
      at::TensorOptions(kTypes[static_cast<int>(shape.dtype)]).device(device),
      device);
}

/// A copy of a tensor of one or two dimensions, on the CPU. Nothing that later
/// happens to the tensor's storage can reach it.
/// @throws std::invalid_argument for a dtype that Array lacks; view it as
/// bytes.
inline Array FromTensor(const at::Tensor& tensor) {
  if (tensor.dim() != 1 && tensor.dim() != 2) {
    throw std::invalid_argument("tensor has " + std::to_string(tensor.dim()) +
                                " dimensions; reshape it to 1 or 2");
  }
  Shape shape{DType::kUInt8, tensor.size(0),
              tensor.dim() == 2 ? tensor.size(1) : Shape::kVector};
  switch (tensor.scalar_type()) {
    case at::kByte:
    case at::kBool:
      break;
    case at::kInt:
      shape.dtype = DType::kInt32;
      break;
    case at::kLong:
      shape.dtype = DType::kInt64;
      break;
    case at::kFloat:
      shape.dtype = DType::kFloat32;
      break;
    case at::kDouble:
      shape.dtype = DType::kFloat64;
      break;
    default:
      throw std::invalid_argument(std::string("tensor has dtype ") +
                                  c10::toString(tensor.scalar_type()) +
                                  "; view it as uint8");
  }
  const at::Tensor dense = tensor.cpu().resolve_neg().contiguous();
  return Array::Borrow(dense.data_ptr(), shape).Clone();
}

}  // namespace graph
