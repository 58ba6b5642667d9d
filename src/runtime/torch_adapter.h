#pragma once

#include <cstdint>

#include "graph/allocator.h"

namespace graph::detail {

/// Whether the build has the LibTorch adapter.
bool HasTorchAdapter();

/// Contiguous bytes, as a vector or as rows.
struct ByteShape {
  int32_t ndim;
  int64_t sizes[2], strides[2];
};

/// A new AtenTensorHandle, owned by the caller, for bytes of that shape at
/// `offset` in a buffer from TorchAllocator(). It shares only its storage with
/// the buffer, so Python never meets a tensor that C++ still owns.
void* NewTorchView(const Buffer& buffer, int64_t offset,
                   const ByteShape& shape);

}  // namespace graph::detail
