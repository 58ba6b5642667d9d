#include "runtime/workspace.h"

#include <algorithm>
#include <utility>

namespace graph::detail {

void DeferredKernels::LaunchEach(Backend& backend, Stream stream) {
  for (const KernelCall& call : std::exchange(calls_, {})) {
    backend.Launch(stream, call);
  }
}

// Making a chain costs more than launching, so only a repeat gets one.
void DeferredKernels::LaunchTogether(Backend& backend, Stream stream) {
  if (empty()) return;
  if (!std::ranges::equal(calls_, functions_, {}, &KernelCall::function)) {
    chain_.reset();
    functions_.clear();
    for (const KernelCall& call : calls_) functions_.push_back(call.function);
  } else if (!chain_) {
    chain_ = backend.Chain(calls_);
  }
  if (!chain_) return LaunchEach(backend, stream);
  chain_->Replay(stream, std::exchange(calls_, {}));
}

}  // namespace graph::detail
