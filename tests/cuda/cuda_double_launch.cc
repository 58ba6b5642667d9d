// Launches and graphs. A kernel here is the host compiler's, behind the same
// two arguments as nvcc's.
#include <malloc.h>

#include <algorithm>
#include <deque>

#include "cuda_double.h"

namespace graph::testing {
namespace {

using detail::KernelCall;

struct KernelGraph {
  int gpu;
  std::vector<KernelCall> nodes = {};
  std::vector<cudaGraphNode_t> names = {};
  bool destroyed = false;
};

template <typename Handle>
cudaError_t NewGraph(Handle* handle, KernelGraph graph) {
  static auto* graphs = new std::deque<KernelGraph>;  // Never reused.
  *handle = reinterpret_cast<Handle>(&graphs->emplace_back(std::move(graph)));
  ++Cuda().live_handles;
  return cudaSuccess;
}

cudaError_t WithGraph(const char* name, void* handle,
                      const std::function<cudaError_t(KernelGraph&)>& body) {
  return Cuda().Call(name, [&] {
    auto* graph = static_cast<KernelGraph*>(handle);
    return graph == nullptr || graph->destroyed ||
                   graph->gpu != Cuda().CurrentGpu()
               ? Cuda().Broke(cudaErrorInvalidValue, "no such graph on the GPU")
               : body(*graph);
  });
}

cudaError_t DestroyGraph(KernelGraph& graph) {
  graph.destroyed = true;
  --Cuda().live_handles;
  return cudaSuccess;
}

// Copies the arguments at once, as CUDA does. It has their size from nvcc, and
// the double from the heap block that holds the kernel.
KernelCall CallOf(const void* function, dim3 grid, dim3 block, void** args) {
  KernelCall call("kernel", const_cast<void*>(function),
                  *static_cast<int64_t*>(args[0]), char{});
  const auto* kernel = static_cast<std::byte*>(args[1]);
  call.kernel.assign(kernel, kernel + malloc_usable_size(args[1]));
  if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > 1024 ||
      int64_t{grid.x} * block.x < call.count || call.kernel.size() > 4096) {
    Cuda().Broke(cudaSuccess, "the grid or the arguments do not fit");
  }
  return call;
}

KernelCall CallOf(const cudaKernelNodeParams& node) {
  return CallOf(node.func, node.gridDim, node.blockDim, node.kernelParams);
}

}  // namespace
}  // namespace graph::testing

using namespace graph::testing;  // NOLINT(google-build-using-namespace)

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block,
                             void** args, size_t, cudaStream_t stream) {
  return Cuda().Call(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    Cuda().gpu().Launch(stream, CallOf(function, grid, block, args));
    return cudaSuccess;
  });
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  return Cuda().Call(__func__,
                     [&] { return NewGraph(graph, {Cuda().CurrentGpu()}); });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t handle,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* parameters) {
  return WithGraph(__func__, handle, [&](KernelGraph& graph) {
    if (!graph.names.empty() && (count != 1 || *after != graph.names.back())) {
      Cuda().Broke(cudaSuccess, "the kernel may overtake the one before");
    }
    graph.nodes.push_back(CallOf(*parameters));
    *node = reinterpret_cast<cudaGraphNode_t>(graph.nodes.back().kernel.data());
    graph.names.push_back(*node);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance,
                                          cudaGraph_t handle,
                                          unsigned long long) {
  return WithGraph(__func__, handle, [&](KernelGraph& graph) {
    return NewGraph(instance, graph);
  });
}

cudaError_t cudaGraphExecKernelNodeSetParams(
    cudaGraphExec_t instance, cudaGraphNode_t node,
    const cudaKernelNodeParams* parameters) {
  return WithGraph(__func__, instance, [&](KernelGraph& graph) {
    const auto found = std::ranges::find(graph.names, node);
    if (found == graph.names.end()) {
      return Cuda().Broke(cudaErrorInvalidValue, "no such node");
    }
    graph.nodes[found - graph.names.begin()] = CallOf(*parameters);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return WithGraph(__func__, instance, [&](KernelGraph& graph) {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    for (const KernelCall& call : graph.nodes)
      Cuda().gpu().Launch(stream, call);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return WithGraph(__func__, instance, DestroyGraph);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return WithGraph(__func__, graph, DestroyGraph);
}
