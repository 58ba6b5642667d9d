#include "bindings/bindings.h"

namespace graph::bindings {
namespace {

// Lets one thread end the native calls that another makes inside `with`.
struct Cancellation {
  std::atomic<bool> flag = false;
  std::optional<detail::CancelScope> scope;
};

void TranslateCancelled(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const detail::Cancelled&) {
    if (PyErr_Occurred() != nullptr) return;  // What the handler raised stands.
    PyErr_SetString(PyExc_RuntimeError, "the work was cancelled");
  }
}

}  // namespace

bool HandlerRaised() {
  if (gettid() != getpid()) return false;  // Only the main thread runs them.
  const py::gil_scoped_acquire held;
  return PyErr_CheckSignals() != 0;
}

void BindCancelling(py::module_& module) {
  py::register_local_exception_translator(TranslateCancelled);
  py::class_<Cancellation>(module, "Cancellation")
      .def(py::init<>())
      .def("cancel", [](Cancellation& self) { self.flag = true; })
      .def("__enter__",
           [](Cancellation& self) { self.scope.emplace(&self.flag); })
      .def("__exit__",
           [](Cancellation& self, const py::args&) { self.scope.reset(); });
}

}  // namespace graph::bindings
