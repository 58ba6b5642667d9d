// Allocation, registration and copies.
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "cuda_double.h"
#include "graph/error.h"

namespace graph::testing {
namespace {

using Range = CudaDouble::Range;

constexpr int kFreedByte = 0xEE;

std::byte* Bytes(const void* address) {
  return static_cast<std::byte*>(const_cast<void*>(address));
}

cudaError_t NewRange(void** data, Range::Kind kind, size_t bytes,
                     cudaStream_t stream) {
  const Memory memory =
      kind == Range::kDevice ? Memory::kDevice : Memory::kPinned;
  try {
    const auto buffer = Cuda().gpu().Allocate({bytes, memory, {}, stream});
    Cuda().ranges.emplace(buffer->data(),
                          Range{kind, bytes, Cuda().CurrentGpu(), buffer});
    *data = buffer->data();
    return cudaSuccess;
  } catch (const OutOfMemory&) {
    return cudaErrorMemoryAllocation;
  }
}

// Forgets the range of `kind` that starts at `data`.
cudaError_t EndRange(void* data, Range::Kind kind,
                     const std::function<void(const Range&)>& end) {
  const auto found = Cuda().ranges.find(Bytes(data));
  if (found == Cuda().ranges.end() || found->second.kind != kind) {
    return Cuda().Broke(cudaErrorInvalidValue, "no such memory starts there");
  }
  end(found->second);
  Cuda().ranges.erase(found);
  return cudaSuccess;
}

bool TouchesARange(const void* data, size_t bytes) {
  const auto next = Cuda().ranges.upper_bound(Bytes(data));
  return Cuda().RangeAt(data) != Cuda().ranges.end() ||
         (next != Cuda().ranges.end() && next->first < Bytes(data) + bytes);
}

// Whether the memory of one side of a copy is still there. Null if the side is
// neither inside one range nor clear of them all.
std::shared_ptr<bool> LifeOf(const void* data, size_t bytes) {
  if (!TouchesARange(data, bytes)) return std::make_shared<bool>(true);
  const auto range = Cuda().RangeAt(data);
  if (range == Cuda().ranges.end() ||
      Bytes(data) + bytes > range->first + range->second.bytes) {
    return nullptr;
  }
  return range->second.alive;
}

bool IsWritable(const void* data) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  std::ifstream maps("/proc/self/maps");
  uintptr_t begin = 0;
  uintptr_t end = 0;
  char dash = 0;
  for (std::string rest; maps >> std::hex >> begin >> dash >> end;) {
    std::getline(maps, rest);
    if (begin <= address && address < end) return rest[2] == 'w';
  }
  return false;
}

// Linux gives each pinned page of a private mapping a copy of its own, even for
// a pin that only reads.
void CopyOnWrite(void* data, size_t bytes) {
  volatile auto* first = static_cast<char*>(data);
  const auto page = static_cast<size_t>(getpagesize());
  for (size_t i = 0; i < bytes; i += page) first[i] = first[i];
}

}  // namespace

std::map<std::byte*, Range>::iterator CudaDouble::RangeAt(const void* address) {
  auto range = ranges.upper_bound(Bytes(address));
  if (range == ranges.begin()) return ranges.end();
  --range;
  return address < range->first + range->second.bytes ? range : ranges.end();
}

size_t CudaDouble::RegisteredBytes(const void* data, size_t bytes) {
  const std::lock_guard lock(mutex);
  const auto first = reinterpret_cast<uintptr_t>(data);
  size_t total = 0;
  for (const auto& [start, range] : ranges) {
    const auto at = reinterpret_cast<uintptr_t>(start);
    const uintptr_t begin = std::max(first, at);
    const uintptr_t end = std::min(first + bytes, at + range.bytes);
    if (range.kind == Range::kRegistered && begin < end) total += end - begin;
  }
  return total;
}

}  // namespace graph::testing

using namespace graph::testing;  // NOLINT(google-build-using-namespace)

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return Cuda().UnsafeCall(__func__, [&] {
    *free = Cuda().gpu().FreeBytes();
    *total = Cuda().gpu().capacity;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool,
                              const cudaMemPoolProps* properties) {
  return Cuda().UnsafeCall(__func__, [&] {
    *pool = reinterpret_cast<cudaMemPool_t>(
        &Cuda().gpus.at(properties->location.id));
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) {
  return Cuda().UnsafeCall(__func__, [] { return cudaSuccess; });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t) {
  return Cuda().UnsafeCall(__func__, [] { return cudaSuccess; });
}

cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes,
                                    cudaMemPool_t pool, cudaStream_t stream) {
  return Cuda().UnsafeCall(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    if (reinterpret_cast<SimulatedGpu*>(pool) != &Cuda().gpu()) {
      return Cuda().Broke(cudaErrorInvalidValue, "the pool is another GPU's");
    }
    return NewRange(data, Range::kDevice, bytes, stream);
  });
}

cudaError_t cudaMalloc(void** data, size_t bytes) {
  return Cuda().UnsafeCall(__func__, [&] {
    const cudaError_t status = NewRange(data, Range::kDevice, bytes, nullptr);
    Cuda().gpu().Wait(nullptr);
    return status;
  });
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  return Cuda().UnsafeCall(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    return EndRange(data, Range::kDevice, [&](const Range& range) {
      range.buffer->ReleaseOn(stream);
      Cuda().gpu().Enqueue(stream, [alive = range.alive] { *alive = false; });
    });
  });
}

cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned) {
  return Cuda().UnsafeCall(__func__, [&] {
    return NewRange(data, Range::kHostAlloc, bytes, nullptr);
  });
}

cudaError_t cudaFreeHost(void* data) {
  return Cuda().UnsafeCall(__func__, [&] {
    return EndRange(data, Range::kHostAlloc,
                    [](const Range& range) { *range.alive = false; });
  });
}

cudaError_t cudaHostRegister(void* data, size_t bytes, unsigned flags) {
  return Cuda().UnsafeCall(__func__, [&] {
    const bool read_only = (flags & cudaHostRegisterReadOnly) != 0;
    if (read_only && !Cuda().setup.registers_read_only) {
      return cudaErrorNotSupported;
    }
    if (TouchesARange(data, bytes)) return cudaErrorHostMemoryAlreadyRegistered;
    if (IsWritable(data)) {
      CopyOnWrite(data, bytes);
    } else if (!read_only) {
      return cudaErrorInvalidValue;
    }
    Range range{Range::kRegistered, bytes, Cuda().CurrentGpu()};
    if (!Cuda().setup.kernels_use_host_addresses) {
      // Never freed, so that a late kernel reads poison.
      static auto* aliases = new std::vector<std::vector<std::byte>>;
      range.alias = aliases->emplace_back(bytes).data();
    }
    Cuda().ranges.emplace(Bytes(data), range);
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void* data) {
  return Cuda().UnsafeCall(__func__, [&] {
    return EndRange(data, Range::kRegistered, [](const Range& range) {
      *range.alive = false;
      if (range.alias) std::memset(range.alias, kFreedByte, range.bytes);
    });
  });
}

cudaError_t cudaHostGetDevicePointer(void** mapped, void* host, unsigned) {
  return Cuda().Call(__func__, [&] {
    const auto found = Cuda().RangeAt(host);
    if (found == Cuda().ranges.end() || found->second.kind == Range::kDevice) {
      return cudaErrorInvalidValue;
    }
    std::byte* alias = found->second.alias;
    *mapped = alias != nullptr ? alias + (Bytes(host) - found->first) : host;
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes,
                                     const void* address) {
  return Cuda().Call(__func__, [&] {
    const auto found = Cuda().RangeAt(address);
    attributes->type = found == Cuda().ranges.end() ? cudaMemoryTypeUnregistered
                       : found->second.kind == Range::kDevice
                           ? cudaMemoryTypeDevice
                           : cudaMemoryTypeHost;
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind, cudaStream_t stream) {
  return Cuda().Call(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    const auto to_lives = LifeOf(to, bytes);
    const auto from_lives = LifeOf(from, bytes);
    if (!to_lives || !from_lives) {
      return Cuda().Broke(cudaErrorInvalidValue,
                          "it crosses the edge of an allocation or a pinning");
    }
    Cuda().gpu().Enqueue(stream, [=] {
      if (*to_lives && *from_lives) {
        std::memcpy(to, from, bytes);
      } else {
        Cuda().Broke(cudaSuccess, "a copy ran after its memory was freed");
      }
    });
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes,
                            cudaStream_t stream) {
  return Cuda().Call(__func__, [&] {
    if (const cudaError_t error = Cuda().CheckStream(stream)) return error;
    if (!TouchesARange(to, bytes) || !LifeOf(to, bytes)) {
      return Cuda().Broke(cudaErrorInvalidValue, "it leaves its allocation");
    }
    Cuda().gpu().Fill(stream, to, static_cast<uint8_t>(byte), bytes);
    return cudaSuccess;
  });
}
