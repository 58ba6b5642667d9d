#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "bindings/bindings.h"

namespace graph::bindings {

/// The fields of one struct, by name.
class Fields {
 public:
  using Setter = std::function<void(void* options, py::handle value)>;

  /// Also lists `name` in the class's `FIELDS`, to which a test holds the stub.
  void Add(py::handle type, const char* name, Setter setter);
  /// @throws py::type_error for an unknown name, or a value of the wrong type.
  void Fill(void* options, const py::kwargs& given) const;

 private:
  std::map<std::string, Setter> setters_;
};

/// Binds a struct that Python makes from keyword arguments. A field that is
/// left out keeps its default:
///
///     Options<WalkOptions>(module, "WalkOptions")
///         .Field("length", &WalkOptions::length);
template <typename Struct>
class Options {
 public:
  Options(py::module_& module, const char* name) : type_(module, name) {
    type_.def(py::init([fields = fields_](const py::kwargs& given) {
      Struct options;
      fields->Fill(&options, given);
      return options;
    }));
  }

  template <typename T>
  Options& Field(const char* name, T Struct::*member) {
    fields_->Add(type_, name, [member](void* options, py::handle value) {
      static_cast<Struct*>(options)->*member = value.cast<T>();
    });
    return *this;
  }

  py::class_<Struct>& type() { return type_; }

 private:
  std::shared_ptr<Fields> fields_ = std::make_shared<Fields>();
  py::class_<Struct> type_;
};

}  // namespace graph::bindings
