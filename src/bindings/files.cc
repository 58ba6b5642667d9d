// A store's mappings, and the conversion kernels on NumPy arrays.
#include <pybind11/numpy.h>

#include <filesystem>

#include "array/cpu/bulk.h"
#include "array/cpu/cells.h"
#include "array/cpu/dictionary.h"
#include "array/cpu/paged.h"
#include "bindings/bindings.h"
#include "runtime/host_memory.h"

namespace graph::bindings {
namespace {

using detail::Dictionary;
using detail::RankedSet;

template <typename T>
using Vector = py::array_t<T, py::array::c_style>;

template <typename T>
std::span<const T> Read(const Vector<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <typename T>
std::span<T> Write(Vector<T>& array) {
  return {array.mutable_data(), static_cast<size_t>(array.size())};
}

template <typename T>
Vector<T> Copy(const std::vector<T>& values) {
  return Vector<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <typename Function>
auto WithoutGil(const Function& function) {
  const NoGil released;
  return function();
}

template <typename Id>
void CountIds(const Vector<Id>& ids, Vector<uint8_t> low,
              Vector<int64_t> counts) {
  WithoutGil([&] { detail::CountIds(Read(ids), Write(low), Write(counts)); });
}

template <typename Id, typename Value>
Vector<int32_t> LookUp(const Vector<Value>& table, const Vector<Id>& ids) {
  Vector<int32_t> out(ids.size());
  WithoutGil(
      [&] { detail::LookUp(Read(ids), Read(table), Write(out).data()); });
  return out;
}

template <typename Value>
py::array Apply(const detail::Grouping& grouping, const py::handle& column) {
  const auto values = column.cast<Vector<Value>>();
  GRAPH_CHECK_ARG(values.size() == grouping.offsets().back(), "a column has ",
                  values.size(), " values; give one for each key");
  Vector<Value> out(values.size());
  WithoutGil([&] { grouping.Apply(values.data(), Write(out).data()); });
  return out;
}

// Returns the offsets of the keys, and then each column in their order.
py::list Group(const Vector<int32_t>& keys, uint32_t num_keys,
               const py::args& columns) {
  const auto grouping =
      WithoutGil([&] { return detail::Grouping(Read(keys), num_keys); });
  py::list result;
  result.append(Copy(grouping.offsets()));
  for (const py::handle column : columns) {
    if (py::isinstance<Vector<uint16_t>>(column)) {
      result.append(Apply<uint16_t>(grouping, column));
    } else if (py::isinstance<Vector<int32_t>>(column)) {
      result.append(Apply<int32_t>(grouping, column));
    } else {
      result.append(Apply<int64_t>(grouping, column));
    }
  }
  return result;
}

Vector<int32_t> Encode(Dictionary& dictionary, const Vector<int64_t>& offsets,
                       const Vector<uint8_t>& data) {
  Vector<int32_t> codes(std::max<py::ssize_t>(offsets.size() - 1, 0));
  WithoutGil([&] {
    dictionary.Encode(Read(offsets), Read(data), Write(codes).data());
  });
  return codes;
}

// The offsets and the bytes of each column, or nothing.
py::list SplitTidyCells(std::string_view text, int64_t lines, int64_t width,
                        char delimiter, std::string_view marks) {
  py::list result;
  for (const detail::CellColumn& column : WithoutGil([&] {
         return detail::SplitTidyCells(text, {lines, width, delimiter, marks});
       })) {
    result.append(py::make_tuple(
        Vector<int32_t>(lines + 1, column.offsets.get()),
        Vector<uint8_t>(column.offsets[lines], column.data.get())));
  }
  return result;
}

template <typename Id>
void BindForId(py::module_& module) {
  module.def("count_ids", &CountIds<Id>, py::arg("ids"),
             py::arg("low").noconvert(), py::arg("counts").noconvert());
  module.def("look_up", &LookUp<Id, uint8_t>);
  module.def("look_up", &LookUp<Id, uint16_t>);
  module.def("look_up", &LookUp<Id, int32_t>);
}

// The store that an open file belongs to.
std::string FolderOf(int descriptor) {
  std::error_code error;
  const auto file = std::filesystem::read_symlink(
      "/proc/self/fd/" + std::to_string(descriptor), error);
  return error ? "that was opened" : file.parent_path().string();
}

}  // namespace

void BindFiles(py::module_& module) {
  module.def("available_host_bytes", &detail::AvailableHostBytes);
  module.def("map_stored",
             [](int descriptor, DType dtype, int64_t rows, int64_t cols,
                std::optional<int64_t> cache_bytes) {
               return detail::MapStored(descriptor, {dtype, rows, cols},
                                        cache_bytes, FolderOf(descriptor));
             });
  py::class_<RankedSet>(module, "RankedSet")
      .def(py::init<int32_t>())
      .def("insert",
           [](RankedSet& set, const Vector<int32_t>& ids) {
             WithoutGil([&] { set.Insert(Read(ids)); });
           })
      .def("finish", [](RankedSet& set) { return Copy(set.Finish()); })
      .def("rank", [](const RankedSet& set, const Vector<int32_t>& ids) {
        Vector<int32_t> ranks(ids.size());
        WithoutGil([&] { set.Rank(Read(ids), Write(ranks).data()); });
        return ranks;
      });
  py::class_<Dictionary>(module, "Dictionary")
      .def(py::init<>())
      .def("encode", &Encode)
      .def("strings", [](const Dictionary& dictionary) {
        return std::pair(Copy(dictionary.offsets()), Copy(dictionary.data()));
      });
  module.def("order_of_strings",
             [](const Vector<int64_t>& offsets, const Vector<uint8_t>& data) {
               return Copy(WithoutGil([&] {
                 return detail::OrderOfStrings(Read(offsets), Read(data));
               }));
             });
  module.def("split_tidy_cells", &SplitTidyCells);
  BindForId<int32_t>(module);
  BindForId<int64_t>(module);
  module.def("group", &Group);
  module.def("has_padded_number", &detail::HasPaddedNumber, ReleasesGil());
}

}  // namespace graph::bindings
