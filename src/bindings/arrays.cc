#include "array/arrays.h"

#include "bindings/dlpack.h"
#include "graph/rows.h"
#include "runtime/host_memory.h"
#include "runtime/torch_adapter.h"

namespace graph::bindings {
namespace {

void BindRuntime(py::module_& module) {
  py::class_<Device>(module, "Device")
      .def(py::init<>())
      .def_static("cuda", &Device::Cuda, ReleasesGil());
  const py::class_<Allocator, std::shared_ptr<Allocator>> allocator(
      module, "Allocator");
  module.def("torch_allocator", &TorchAllocator);
  py::class_<Context>(module, "Context")
      .def(py::init([](Device device, uintptr_t stream,
                       std::shared_ptr<Allocator> allocator) {
        return std::make_unique<Context>(device, AsStream(stream),
                                         std::move(allocator));
      }))
      .def("wait", &Context::Wait, ReleasesGil());
}

Array Borrow(uintptr_t address, DType dtype, int64_t rows, int64_t cols,
             int64_t row_stride, Device device) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return Array::Borrow(reinterpret_cast<void*>(address), {dtype, rows, cols},
                       device, row_stride);
}

Array Empty(DType dtype, int64_t rows, int64_t cols) {
  detail::StreamContext ctx;
  return detail::NewArray(ctx, "table", {dtype, rows, cols},
                          detail::Use::kLasting);
}

Array Map(int descriptor, int64_t offset, DType dtype, int64_t rows,
          int64_t cols) {
  const Shape shape{dtype, rows, cols};
  return {detail::MapFile(descriptor, offset, shape.bytes()), shape};
}

py::buffer_info BytesOf(const Array& array) {
  GRAPH_CHECK_ARG(array.device().is_cpu() && array.is_contiguous(),
                  "only a contiguous CPU array has a buffer");
  return {reinterpret_cast<uint8_t*>(array.data()), array.shape().bytes()};
}

// All that Python needs to make a tensor, in one call, as small batches feel
// each: the dtype, rows, columns and GPU; whether torch owns the memory; and
// then a tensor's handle if it does, DLPack if not, or None without any bytes.
// With `as_rows`, the bytes of a matrix come as rows, which spares a view.
py::tuple Export(const Array& array, bool as_rows) {
  const Shape& shape = array.shape();
  const detail::ByteShape bytes =
      as_rows && shape.cols != Shape::kVector
          ? detail::ByteShape{2,
                              {shape.rows, shape.row_bytes()},
                              {shape.row_bytes(), 1}}
          : detail::ByteShape{1, {shape.bytes()}, {1}};
  const bool from_torch =
      shape.bytes() > 0 && array.buffer()->tensor() != nullptr;
  py::object capsule = py::none();
  if (from_torch) {
    const Buffer& buffer = *array.buffer();
    capsule = py::capsule(
        detail::NewTorchView(buffer, array.data() - buffer.data(), bytes));
  } else if (shape.bytes() > 0) {
    capsule = ToDlpack(array, bytes);
  }
  return py::make_tuple(static_cast<int>(shape.dtype), shape.rows, shape.cols,
                        array.device().index(), from_torch, capsule);
}

void BindArray(py::module_& module) {
  py::enum_<DType>(module, "DType")
      .value("uint8", DType::kUInt8)
      .value("int32", DType::kInt32)
      .value("int64", DType::kInt64)
      .value("float32", DType::kFloat32)
      .value("float64", DType::kFloat64);
  py::class_<Array>(module, "Array", py::buffer_protocol())
      .def(py::init<>())
      .def_static("borrow", &Borrow)
      .def_static("empty", &Empty, ReleasesGil())
      .def_static("map", &Map, ReleasesGil())
      .def_buffer(&BytesOf)
      .def("__bool__", [](const Array& a) { return static_cast<bool>(a); })
      .def_property_readonly("dtype", &Array::dtype)
      .def_property_readonly("rows", &Array::rows)
      .def_property_readonly("cols",
                             [](const Array& a) { return a.shape().cols; })
      .def_property_readonly("nbytes",
                             [](const Array& a) { return a.shape().bytes(); })
      .def_property_readonly(
          "address",
          [](const Array& a) { return reinterpret_cast<uintptr_t>(a.data()); })
      .def("clone", &Array::Clone, ReleasesGil())
      .def("as_vector",
           [](const Array& a, DType dtype) {
             return Array(a.buffer(), {dtype, a.rows()}, a.device());
           })
      .def("export", &Export);
  module.def("gather_rows", &GatherRows, ReleasesGil());
  module.def("scatter_rows", &ScatterRows, ReleasesGil());
}

}  // namespace

void BindArrays(py::module_& module) {
  BindRuntime(module);
  BindArray(module);
}

}  // namespace graph::bindings
