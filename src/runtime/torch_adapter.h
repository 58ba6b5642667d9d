#pragma once

#include <cstdint>

#include "graph/allocator.h"

namespace graph::detail {

/// Whether the build has the LibTorch adapter.
bool HasTorchAdapter();

/// A new AtenTensorHandle, owned by the caller, for `bytes` bytes at `offset`
/// in a buffer from TorchAllocator(). It shares only its storage with the
/// buffer, so Python never meets a tensor that C++ still owns.
void* NewTorchView(const Buffer& buffer, int64_t offset, int64_t bytes);

}  // namespace graph::detail
