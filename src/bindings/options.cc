#include "bindings/options.h"

namespace graph::bindings {

void Fields::Add(py::handle type, const char* name, Setter setter) {
  setters_.emplace(name, std::move(setter));
  type.attr("FIELDS") =
      py::getattr(type, "FIELDS", py::tuple()) + py::make_tuple(name);
}

void Fields::Fill(void* options, const py::kwargs& given) const {
  for (const auto& [key, value] : given) {
    const auto name = key.cast<std::string>();
    const auto setter = setters_.find(name);
    if (setter == setters_.end()) throw py::type_error(name + " is no option");
    try {
      setter->second(options, value);
    } catch (const py::builtin_exception&) {
      throw py::type_error(name + " cannot be " + std::string(py::repr(value)));
    }
  }
}

}  // namespace graph::bindings
