// The host's side of the calls to CUB.
#include "runtime/cuda/executor.cu"  // NOLINT(bugprone-suspicious-include)

#include <sys/mman.h>

#include "fixture.h"
#include "runtime/long_scan.h"

namespace graph::testing {
namespace {

using detail::CudaExecutor;
using detail::View;

TEST_F(CudaTest, AScanInPiecesEqualsAWholeOne) {
  Context context(device_, stream_);
  detail::StreamContext& ctx = context.stream_context();
  for (int64_t count = 1; count < 24; ++count) {
    for (const int64_t most : {3, 4, 9}) {
      Ints values = RandomInts(random_, count, 100);
      const Array sums = Of(values).To(context);
      detail::ScanInPieces(ctx, View(sums), most, [&](auto piece) {
        EXPECT_LE(piece.size(), most);
        CudaExecutor::ExclusiveSum(ctx, piece);
      });
      std::exclusive_scan(values.begin(), values.end(), values.begin(), 0);
      EXPECT_EQ(Read(context, sums), values);
    }
  }
}

TEST_F(CudaTest, AScanReachesItemsThatAnIntCannotCount) {
  constexpr int64_t kCount = (int64_t{1} << 31) + 5;
  // Only a few of its pages are ever touched.
  void* pages = mmap(nullptr, kCount * 8, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  auto* values = static_cast<int64_t*>(pages);
  int64_t reached = 0;
  cub::DeviceScan::spy = [&](const int64_t* first, int count) {
    EXPECT_LE(first - values, reached);
    reached = first - values + count;
  };
  {
    Context context(device_, stream_);
    CudaExecutor::ExclusiveSum(context.stream_context(), {values, kCount});
  }
  cub::DeviceScan::spy = nullptr;
  munmap(pages, kCount * 8);
  EXPECT_EQ(reached, kCount);
}

TEST_F(CudaTest, ASortEndsInTheCallersArrays) {
  Context context(device_, stream_);
  for (const int64_t largest : {0, 255, 256, 70'000}) {
    Ints keys = RandomInts(random_, 500, largest + 1);
    keys[7] = largest;
    Ints places(keys.size());
    std::iota(places.begin(), places.end(), 0);
    const Array sorted = Of(keys).To(context), moved = Of(places).To(context);
    CudaExecutor::SortPairs(context.stream_context(), View(sorted), View(moved),
                            largest);
    std::ranges::stable_sort(places, {}, [&](int64_t i) { return keys[i]; });
    std::ranges::sort(keys);
    EXPECT_EQ(Read(context, sorted), keys);
    EXPECT_EQ(Read(context, moved), places);
  }
}

}  // namespace
}  // namespace graph::testing
