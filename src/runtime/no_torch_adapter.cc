// Stands in for torch_adapter.cc under GRAPH_TORCH_ADAPTER=OFF.
#include <stdexcept>

#include "runtime/torch_adapter.h"

namespace graph {

bool detail::HasTorchAdapter() { return false; }

void* detail::NewTorchView(const Buffer&, int64_t, const ByteShape&) {
  throw std::logic_error("this build has no LibTorch adapter");
}

std::shared_ptr<Allocator> TorchAllocator() { return nullptr; }

}  // namespace graph
