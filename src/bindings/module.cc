#include "array/cpu/gather.h"
#include "bindings/bindings.h"
#include "graph/error.h"
#include "runtime/backend.h"
#include "runtime/checked.h"
#include "runtime/torch_adapter.h"
#include "sampling/key.h"

PYBIND11_MODULE(_core, module) {
  using namespace graph;  // NOLINT(google-build-using-namespace)
  module.doc() = "The native engine of graphloader. It is private.";
  bindings::BindArrays(module);
  bindings::BindCancelling(module);
  bindings::BindFiles(module);
  bindings::BindSampling(module);
  bindings::BindLoader(module);
  bindings::BindQueries(module);
  bindings::BindReduce(module);
  bindings::BindShards(module);
  bindings::BindSteps(module);
  module.attr("VERSION") = GRAPH_VERSION;
  module.attr("STREAM_VERSION") = detail::kStreamVersion;
  module.attr("CUDA_VERSION") = detail::CudaVersion();
  module.attr("HAS_TORCH_ADAPTER") = detail::HasTorchAdapter();
  module.attr("GATHER_INSTRUCTIONS") = detail::GatherInstructions();
  module.def("is_checked", &detail::IsChecked);
}
