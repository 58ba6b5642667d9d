#include "array/reduce.h"

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>

#include "array/cpu/paged.h"
#include "array/encodings.h"
#include "runtime/processor.h"
#include "support.h"

namespace graph::testing {
namespace {

using Bits = std::vector<uint32_t>;
using detail::ReduceRows;

Bits BitsOf(const Array& floats) {
  const auto bits = detail::View<const uint32_t>(floats);
  return {bits.begin(), bits.end()};
}

// A table whose rows may be spaced out and start at any byte, and segments.
struct ReduceCase {
  ReduceCase(Random& random, std::optional<Encoding> kind, int64_t columns,
             int64_t num_segments, int64_t gap = 0)
      : encoding(kind),
        width(columns),
        row_bytes(width * (kind ? detail::BytesOf(*kind) : 4)),
        stride(row_bytes + gap),
        offset(gap),
        bytes(offset + kRows * stride) {
    const float odd[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0F, -1e-45F};
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    for (int64_t i = 0; !kind && i < kRows * width; ++i) {
      const float value = random() % 8 == 0
                              ? odd[random() % std::size(odd)]
                              : static_cast<float>(random() % 20001) / 7 - 2000;
      std::memcpy(&bytes[offset + i / width * stride + i % width * 4], &value,
                  4);
    }
    indptr = {static_cast<int64_t>(random() % 3)};
    for (const int64_t count : RandomInts(random, num_segments, 6)) {
      indptr.push_back(indptr.back() + (random() % 12 ? count : 30 * count));
    }
    index = RandomInts(random, indptr.back(), kRows);
  }

  // The table, within a copy of `bytes`.
  Array TableIn(const Array& copy) const {
    return Array::Borrow(copy.data() + offset,
                         {DType::kUInt8, kRows, row_bytes}, copy.device(),
                         stride);
  }

  float Number(int64_t row, int64_t col) const {
    const uint8_t* numbers = &bytes[offset + row * stride];
    if (encoding) return detail::Decode(*encoding, numbers, col);
    float value = 0;
    std::memcpy(&value, numbers + 4 * col, 4);
    return value;
  }

  uint32_t Expected(Reduction reduction, size_t segment, int64_t col) const {
    const int64_t begin = indptr[segment], end = indptr[segment + 1];
    if (begin == end) return 0;
    float total = Number(index[begin], col);
    for (int64_t i = begin + 1; i < end && !std::isnan(total); ++i) {
      const float value = Number(index[i], col);
      total =
          reduction == Reduction::kMax ? std::max(value, total) : total + value;
    }
    if (reduction == Reduction::kMean) total /= static_cast<float>(end - begin);
    if (std::isnan(total)) return 0x7FC00000;
    return total == 0 ? 0 : std::bit_cast<uint32_t>(total);
  }

  Bits Expected(Reduction reduction) const {
    Bits bits;
    for (size_t segment = 0; segment + 1 < indptr.size(); ++segment) {
      for (int64_t col = 0; col < width; ++col) {
        bits.push_back(Expected(reduction, segment, col));
      }
    }
    return bits;
  }

  Bits OnCpu(const Array& table, Reduction reduction, int lanes) const {
    Context cpu;
    const Array out =
        detail::NewArray(cpu.stream_context(), "out",
                         {DType::kFloat32, std::ssize(indptr) - 1, width});
    const std::vector<int32_t> narrow(index.begin(), index.end());
    detail::ReduceOnCpu(
        cpu.stream_context(),
        {table, encoding, {Of(indptr), Array::Copy(narrow)}, reduction, out},
        lanes);
    return BitsOf(out);
  }

  static constexpr int64_t kRows = 23;
  std::optional<Encoding> encoding;
  int64_t width, row_bytes, stride, offset;
  std::vector<uint8_t> bytes;
  Ints indptr, index;
};

TEST(ReduceRows, GivesMeansSumsAndMaximaAndZerosForNoRows) {
  Context cpu;
  const Array table = Array::Copy(std::vector<float>{1, -2, 3, -4, 8, -6}, 2);
  const auto reduce = [&](Reduction reduction) {
    const Array out = ReduceRows(cpu.stream_context(), table, {},
                                 {Of({0, 2, 2, 3}), Of({2, 0, 1})}, reduction);
    return std::vector(out.values<float>().begin(), out.values<float>().end());
  };
  using ::testing::ElementsAre;
  EXPECT_THAT(reduce(Reduction::kMean), ElementsAre(4.5, -4, 0, 0, 3, -4));
  EXPECT_THAT(reduce(Reduction::kSum), ElementsAre(9, -8, 0, 0, 3, -4));
  EXPECT_THAT(reduce(Reduction::kMax), ElementsAre(8, -2, 0, 0, 3, -4));
}

TEST(ReduceRows, EveryInstructionSetAndTheGpuGiveThePlainLoopsBits) {
  using enum Encoding;
  Random random(1);
  SimulatedGpu gpu;
  Context cpu, device(gpu.device());
  for (const std::optional<Encoding> encoding : {std::optional<Encoding>(),
                                                 {kFloat16},
                                                 {kBFloat16},
                                                 {kFloat8E4M3},
                                                 {kFloat8E5M2},
                                                 {kInt8},
                                                 {kUInt8}}) {
    for (const int64_t width : {1, 7, 8, 13, 16, 32, 100, 131}) {
      const ReduceCase given(random, encoding, width, 12,
                             static_cast<int64_t>(random() % 2 * 3));
      const Array host = Array::Copy(given.bytes), copy = host.To(device);
      const detail::Segments segments{Of(given.indptr).To(device),
                                      Of(given.index).To(device)};
      for (const Reduction reduction :
           {Reduction::kMean, Reduction::kSum, Reduction::kMax}) {
        const Bits expected = given.Expected(reduction);
        for (const int lanes : {1, 8, 16}) {
          for (const bool skips : {false, true}) {
            const detail::CacheSkipping skipping(skips);
            ASSERT_EQ(given.OnCpu(given.TableIn(host), reduction, lanes),
                      expected)
                << width << " columns, " << lanes << " lanes, skips " << skips;
          }
        }
        const Array out =
            ReduceRows(device.stream_context(), given.TableIn(copy), encoding,
                       segments, reduction);
        ASSERT_EQ(BitsOf(out.ToHost(device)), expected) << width << " columns";
      }
    }
  }
}

TEST(ReduceRows, StreamsLargeOutputsAndReadsPagedTablesInWindows) {
  Random random(2);
  const ReduceCase given(random, {}, 1001, 2101);
  const Bits expected = given.Expected(Reduction::kMean);
  const Array table = Array::Copy(given.bytes, given.row_bytes);
  for (const int lanes : {8, 16}) {
    EXPECT_TRUE(given.OnCpu(table, Reduction::kMean, lanes) == expected);
  }
  std::FILE* file = std::tmpfile();
  std::fwrite(given.bytes.data(), 1, given.bytes.size(), file);
  std::fflush(file);
  const Array paged = detail::MapStored(fileno(file), table.shape(), 1 << 16);
  std::fclose(file);
  EXPECT_TRUE(given.OnCpu(paged, Reduction::kMean, 16) == expected);
}

TEST(ReduceRows, StreamsLargeOutputsOfStaggeredRows) {
  Random random(3);
  const ReduceCase given(random, {}, 251, 8400);
  const detail::CacheSkipping skipping(true);
  EXPECT_TRUE(given.OnCpu(Array::Copy(given.bytes, given.row_bytes),
                          Reduction::kSum,
                          8) == given.Expected(Reduction::kSum));
}

TEST(ReduceRows, OnTheGpuIsOneLaunchThatReadsTheCacheAndTheLiveCount) {
  const CheckedScope unchecked(false);
  SimulatedGpu gpu;
  Context device(gpu.device());
  const auto floats = [&](const std::vector<float>& values) {
    return Array::Copy(values, 1).To(device);
  };
  const Array table = floats({1, 2, 4}), live = Of({2}).To(device);
  // The cached row differs from the table's, to show which was read.
  const detail::RowCache cache{
      Array::Copy(std::vector<int32_t>{-1, 0, -1}).To(device), floats({20}),
      Of(Ints(detail::RowCache::kCounters)).To(device)};
  const detail::Segments segments{Of({0, 3, 4, -99}).To(device),
                                  Of({1, 0, 1, 2, -99}).To(device),
                                  detail::View(live).data()};
  const int waits = gpu.waits, launches = gpu.launches;
  const Array out = ReduceRows(device.stream_context(), table, {}, segments,
                               Reduction::kSum, cache);
  EXPECT_EQ(gpu.waits, waits);
  EXPECT_EQ(gpu.launches, launches + 1);
  EXPECT_EQ(BitsOf(out.ToHost(device)),
            (Bits{std::bit_cast<uint32_t>(41.0F), std::bit_cast<uint32_t>(4.0F),
                  0xA5A5A5A5}));
  const Ints hits = Read(device, cache.hits);
  EXPECT_EQ(std::accumulate(hits.begin(), hits.end(), int64_t{0}), 2);
}

TEST(ReduceRows, OnTheCpuReadsOnlyTheLiveSegments) {
  Context cpu;
  const int64_t live = 1;
  const Array out = ReduceRows(
      cpu.stream_context(), Array::Copy(std::vector<float>{1, 2}, 1), {},
      {Of({0, 2, -99}), Of({1, 0, -99}), &live}, Reduction::kSum);
  EXPECT_EQ(out.rows(), 2);
  EXPECT_EQ(out.values<float>()[0], 3);
}

}  // namespace
}  // namespace graph::testing
