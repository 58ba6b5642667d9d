#pragma once

#include "runtime/backend.h"

namespace graph::detail {

/// Backend::Launch and Backend::Chain, for GPU `index`.
void LaunchOnCuda(int index, Stream stream, const KernelCall& call);
std::unique_ptr<KernelChain> ChainOnCuda(int index,
                                         const std::vector<KernelCall>& calls);

}  // namespace graph::detail
