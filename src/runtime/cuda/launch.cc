// A CUDA graph is built node by node, and not by capturing a stream: a capture
// on a worker's thread would make the user's cudaDeviceSynchronize an error.
#include "runtime/cuda/launch.h"

#include <algorithm>

#include "runtime/cuda/status.h"

namespace graph::detail {
namespace {

// The driver copies the arguments during each call that is given them.
class LaunchParameters {
 public:
  explicit LaunchParameters(const KernelCall& call)
      : arguments_{const_cast<int64_t*>(&call.count),
                   const_cast<std::byte*>(call.kernel.data())} {
    const int64_t blocks = (call.count - 1) / KernelCall::kThreads + 1;
    node_.func = call.function;
    node_.gridDim = dim3(std::min<int64_t>(blocks, INT32_MAX));
    node_.blockDim = dim3(KernelCall::kThreads);
    node_.kernelParams = arguments_;
  }
  LaunchParameters(const LaunchParameters&) = delete;
  LaunchParameters& operator=(const LaunchParameters&) = delete;

  const cudaKernelNodeParams* node() const { return &node_; }

 private:
  void* arguments_[2];
  cudaKernelNodeParams node_{};
};

class CudaGraph final : public KernelChain {
 public:
  explicit CudaGraph(int index) : index_(index) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() override {
    const DeviceScope scope(index_);
    if (instance_ != nullptr) cudaGraphExecDestroy(instance_);
    if (graph_ != nullptr) cudaGraphDestroy(graph_);
    cudaGetLastError();  // At exit the driver may be gone already.
  }

  void Build(const std::vector<KernelCall>& calls) {
    const DeviceScope scope(index_);
    CheckCuda(cudaGraphCreate(&graph_, 0), "cudaGraphCreate");
    for (const KernelCall& call : calls) {
      cudaGraphNode_t node = nullptr;
      CheckCuda(cudaGraphAddKernelNode(
                    &node, graph_, nodes_.empty() ? nullptr : &nodes_.back(),
                    nodes_.empty() ? 0 : 1, LaunchParameters(call).node()),
                call.name);
      nodes_.push_back(node);
    }
    CheckCuda(cudaGraphInstantiateWithFlags(&instance_, graph_, 0),
              "cudaGraphInstantiateWithFlags");
  }

  // Keys and the addresses of outputs change with each batch. New arguments
  // affect only the launches that follow.
  void Replay(Stream stream, const std::vector<KernelCall>& calls) override {
    const DeviceScope scope(index_);
    for (size_t i = 0; i < calls.size(); ++i) {
      CheckCuda(cudaGraphExecKernelNodeSetParams(
                    instance_, nodes_[i], LaunchParameters(calls[i]).node()),
                calls[i].name);
    }
    CheckCuda(cudaGraphLaunch(instance_, static_cast<cudaStream_t>(stream)),
              "cudaGraphLaunch");
  }

 private:
  int index_;
  cudaGraph_t graph_ = nullptr;  // Its nodes name those of the instance.
  cudaGraphExec_t instance_ = nullptr;
  std::vector<cudaGraphNode_t> nodes_;
};

}  // namespace

void LaunchOnCuda(int index, Stream stream, const KernelCall& call) {
  const DeviceScope scope(index);
  const LaunchParameters parameters(call);
  const cudaKernelNodeParams& node = *parameters.node();
  CheckCuda(
      cudaLaunchKernel(node.func, node.gridDim, node.blockDim,
                       node.kernelParams, 0, static_cast<cudaStream_t>(stream)),
      call.name);
}

std::unique_ptr<KernelChain> ChainOnCuda(int index,
                                         const std::vector<KernelCall>& calls) {
  auto graph = std::make_unique<CudaGraph>(index);
  graph->Build(calls);
  return graph;
}

}  // namespace graph::detail
