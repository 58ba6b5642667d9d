// The only file that includes Thrust, which is slow to compile.
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>

#include "runtime/cuda/executor.cuh"
#include "runtime/one_off.h"

namespace graph::detail {
namespace {

// Thrust's temporary memory, from the context's allocator. It is freed in the
// order of the stream, so it may go while the work is still queued.
class Temporaries {
 public:
  using value_type = char;

  explicit Temporaries(StreamContext& ctx) : ctx_(ctx) {}

  char* allocate(std::ptrdiff_t bytes) {
    buffers_.push_back(ctx_.Allocate(
        "Thrust scratch", std::max<size_t>(bytes, 1), Use::kLasting));
    return reinterpret_cast<char*>(buffers_.back()->data());
  }
  void deallocate(char*, size_t) {}

 private:
  StreamContext& ctx_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
};

// Thrust reports a failure of CUDA as a std::runtime_error.
template <typename Call>
void RunThrust(StreamContext& ctx, const char* name, Call call) {
  const DeviceScope scope(ctx.device().index());
  Temporaries temporaries(ctx);
  call(thrust::cuda::par_nosync(temporaries)
           .on(static_cast<cudaStream_t>(ctx.stream())));
  ctx.EndStage(name);
}

}  // namespace

void CudaSortByKey(StreamContext& ctx, Span<uint64_t> keys,
                   Span<int64_t> values) {
  if (keys.size() > kMostForThrust) {
    constexpr int64_t kAllBits = -1;
    return CudaExecutor::SortPairs(
        ctx, {reinterpret_cast<int64_t*>(keys.data()), keys.size()}, values,
        kAllBits);
  }
  RunThrust(ctx, "sort by key", [&](const auto& policy) {
    thrust::stable_sort_by_key(policy, keys.begin(), keys.end(),
                               values.begin());
  });
}

void CudaSumByKey(StreamContext& ctx, Span<const uint64_t> keys,
                  Span<uint64_t> values) {
  RunThrust(ctx, "sum by key", [&](const auto& policy) {
    thrust::inclusive_scan_by_key(policy, keys.begin(), keys.end(),
                                  values.begin(), values.begin());
  });
}

}  // namespace graph::detail
