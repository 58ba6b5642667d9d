// The only file that includes CUB's device-wide algorithms, which are slow to
// compile.
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "runtime/cuda/executor.cuh"
#include "runtime/long_scan.h"

namespace graph::detail {
namespace {

// CUB is called twice: for the size of its scratch, and to do the work.
template <typename Call>
void RunCub(StreamContext& ctx, const char* name, Call call) {
  const DeviceScope scope(ctx.device().index());
  const auto stream = static_cast<cudaStream_t>(ctx.stream());
  size_t bytes = 0;
  CheckCuda(call(nullptr, bytes, stream), name);
  const auto scratch =
      ctx.Allocate("CUB scratch", std::max<size_t>(bytes, 1), Use::kScratch);
  CheckCuda(call(scratch->data(), bytes, stream), name);
  ctx.EndStage(name);
}

}  // namespace

void CudaExecutor::ExclusiveSum(StreamContext& ctx, Span<int64_t> values) {
  if (values.empty()) return;
  // The CUB of the oldest CUDA that we accept counts a scan's items in an int.
  ScanInPieces(ctx, values, int64_t{1} << 30, [&](Span<int64_t> piece) {
    RunCub(ctx, "scan", [&](void* scratch, size_t& bytes, cudaStream_t stream) {
      return cub::DeviceScan::ExclusiveSum(
          scratch, bytes, piece.data(), piece.data(),
          static_cast<int>(piece.size()), stream);
    });
  });
}

void CudaExecutor::SortPairs(StreamContext& ctx, Span<int64_t> keys,
                             Span<int64_t> values, int64_t largest) {
  if (keys.empty()) return;
  const size_t size = keys.size() * sizeof(int64_t);
  const auto spare_keys = ctx.Allocate("sorted keys", size, Use::kScratch);
  const auto spare_values = ctx.Allocate("sorted values", size, Use::kScratch);
  cub::DoubleBuffer<uint64_t> key_pair(
      reinterpret_cast<uint64_t*>(keys.data()),
      reinterpret_cast<uint64_t*>(spare_keys->data()));
  cub::DoubleBuffer<int64_t> value_pair(
      values.data(), reinterpret_cast<int64_t*>(spare_values->data()));
  const int bits = std::bit_width(static_cast<uint64_t>(largest) | 1);
  RunCub(ctx, "sort", [&](void* scratch, size_t& bytes, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, key_pair, value_pair,
                                           keys.size(), 0, bits, stream);
  });
  if (key_pair.selector != 0) {
    ctx.backend().Copy(ctx.stream(), keys.data(), key_pair.Current(), size);
  }
  if (value_pair.selector != 0) {
    ctx.backend().Copy(ctx.stream(), values.data(), value_pair.Current(), size);
  }
}

}  // namespace graph::detail
