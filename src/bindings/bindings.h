#pragma once

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

#include <exception>
#include <optional>
#include <type_traits>

#include "graph/array.h"
#include "runtime/cancel.h"

namespace graph::bindings {

namespace py = pybind11;

void BindArrays(py::module_& module);
void BindCancelling(py::module_& module);
void BindFiles(py::module_& module);
void BindSampling(py::module_& module);
void BindLoader(py::module_& module);
void BindQueries(py::module_& module);
void BindReduce(py::module_& module);
void BindShards(py::module_& module);
void BindSteps(py::module_& module);

inline Stream AsStream(uintptr_t stream) {
  return reinterpret_cast<Stream>(stream);  // NOLINT(performance-no-int-to-ptr)
}

/// Releases the GIL for a scope; `py::call_guard` takes it.
///
/// Python ends a daemon thread that asks for the GIL during shutdown by
/// unwinding it, which would abort the process in the first destructor. Such a
/// thread stays here instead.
class NoGil {
 public:
  NoGil() : state_(PyEval_SaveThread()) {}
  NoGil(const NoGil&) = delete;
  NoGil& operator=(const NoGil&) = delete;
  ~NoGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

/// Runs the signal handlers that are due, and tells whether one has raised.
bool HandlerRaised();

/// The scope of a long call: it releases the GIL, and a signal handler that
/// raises ends the call with its exception.
class LongCall {
  detail::InterruptScope interrupts_{HandlerRaised};
  NoGil released_;
};

using ReleasesGil = py::call_guard<LongCall>;

}  // namespace graph::bindings
