#include <algorithm>
#include <numeric>

#include "array/kernels.h"
#include "graph/rows.h"
#include "runtime/processor.h"
#include "support.h"

namespace graph::testing {
namespace {

enum class Where { kCpu, kSimulatedGpu, kCuda };

// The second parameter says whether ids have 64 bits, rather than 32.
class ArrayTest : public ::testing::TestWithParam<std::tuple<Where, bool>> {
 protected:
  Array Put(const Ints& ids) {
    const std::vector<int32_t> narrow(ids.begin(), ids.end());
    return (std::get<1>(GetParam()) ? Of(ids) : Array::Copy(narrow))
        .To(context_);
  }
  Ints Get(const Array& array) { return Read(context_, array); }

  // The entries as (row, column, id), in stored order.
  std::vector<Ints> Entries(const Csr& csr) {
    const Coo coo = CsrToCoo(context_, csr);
    const Ints rows = Get(coo.row), cols = Get(coo.col),
               ids = Get(coo.edge_ids);
    std::vector<Ints> entries;
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      entries.push_back({rows[i], cols[i], ids.empty() ? i : ids[i]});
    }
    return entries;
  }

  SimulatedGpu gpu_;
  const Where where_ = std::get<0>(GetParam());
  Context context_{where_ == Where::kCpu    ? Device()
                   : where_ == Where::kCuda ? Device::Cuda(0)
                                            : gpu_.device()};
  Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(
    Everywhere, ArrayTest,
    ::testing::Combine(::testing::Values(Where::kCpu, Where::kSimulatedGpu),
                       ::testing::Bool()));
// tests/gpu-check.sh enables these. Without a GPU they fail.
INSTANTIATE_TEST_SUITE_P(DISABLED_Cuda, ArrayTest,
                         ::testing::Combine(::testing::Values(Where::kCuda),
                                            ::testing::Bool()));

TEST_P(ArrayTest, SparseKernelsAgreeWithSortingTheEntries) {
  for (const int64_t count : {0, 1, 40, 900, 20'000}) {
    Ints rows = RandomInts(random_, count, 17);
    if (count == 40) std::ranges::sort(rows);
    const Ints cols = RandomInts(random_, count, 23);
    std::vector<Ints> expected;
    Ints degrees(17);
    for (int64_t i = 0; i < count; ++i) {
      expected.push_back({rows[i], cols[i], i});
      ++degrees[rows[i]];
    }
    std::ranges::stable_sort(expected, {}, [](const Ints& e) { return e[0]; });
    const Csr csr = CooToCsr(context_, {17, 23, Put(rows), Put(cols)});
    EXPECT_EQ(Entries(csr), expected);
    EXPECT_EQ(static_cast<bool>(csr.edge_ids), count >= 900);
    EXPECT_EQ(Get(Degrees(context_, csr)), degrees);

    const Ints chosen{5, 0, 5, 16};
    std::vector<Ints> sliced;
    for (int64_t i = 0; i < 4; ++i) {
      for (const Ints& e : expected) {
        if (e[0] == chosen[i]) sliced.push_back({i, e[1], e[2]});
      }
    }
    EXPECT_EQ(Entries(SliceRows(context_, csr, Put(chosen))), sliced);

    Ints found(4, -1);
    for (const Ints& e : sliced) {
      if (e[1] == e[0] && found[e[0]] < 0) found[e[0]] = e[2];
    }
    EXPECT_EQ(Get(FindEdges(context_, csr, Put(chosen), Put({0, 1, 2, 3}))),
              found);

    std::ranges::sort(expected);
    EXPECT_EQ(Entries(SortColumns(context_, csr)), expected);
    for (Ints& e : expected) std::swap(e[0], e[1]);
    std::ranges::sort(expected);
    EXPECT_EQ(Entries(Transpose(context_, csr)), expected);
  }
}

TEST_P(ArrayTest, BadIdsAreNamed) {
  EXPECT_THAT(
      [&] {
        CooToCsr(context_, {3, 3, Put({0, 1}), Put({2, 7})});
      },
      ThrowsMessage<std::out_of_range>(HasSubstr("col[1] is 7")));
  const Csr falling{2, 2, Of({0, 2, 1}).To(context_), Put({0})};
  EXPECT_THAT(
      [&] { Degrees(context_, falling); },
      ThrowsMessage<std::invalid_argument>(HasSubstr("indptr[2] is 1")));
}

TEST_P(ArrayTest, GatherAndScatterMoveRowsOfAnyWidthAndTheLastRowWins) {
  for (const int64_t width : {1, 2, 4, 8, 13, 48, 400}) {
    const auto random_rows = [&](int64_t rows) {
      const Ints values = RandomInts(random_, rows * width, 256);
      return std::vector<uint8_t>(values.begin(), values.end());
    };
    const auto bytes_of = [&](const Array& array) {
      const Array host = array.ToHost(context_);
      return std::vector(host.values<uint8_t>().begin(),
                         host.values<uint8_t>().end());
    };
    std::vector<uint8_t> expected = random_rows(9), gathered;
    const std::vector<uint8_t> rows = random_rows(30);
    const Array table = Array::Copy(expected, width).To(context_);
    const Ints index = RandomInts(random_, 30, 8);
    for (int64_t i = 0; i < 30; ++i) {
      std::copy_n(&rows[i * width], width, &expected[index[i] * width]);
    }
    for (const int64_t row : index) {
      std::copy_n(&expected[row * width], width, std::back_inserter(gathered));
    }
    const Array source = Array::Copy(rows, width).To(context_);
    ScatterRows(context_, table, Put(index), source);
    EXPECT_EQ(bytes_of(GatherRows(context_, table, Put(index))), gathered);
    EXPECT_THROW(ScatterRows(context_, table, Put({8, 9}), source.Slice(0, 2)),
                 std::out_of_range);
    EXPECT_EQ(bytes_of(table), expected);
  }
}

TEST(Gather, CopiesFewAndManyRowsOfAnyWidthHoweverItPrefetches) {
  Random random(2);
  Context context;
  for (const int64_t width : {8, 64, 77, 400, 4099}) {
    const Ints values = RandomInts(random, 50 * width, 256);
    const std::vector<uint8_t> table(values.begin(), values.end());
    const int64_t streamed = (9 << 20) / std::max<int64_t>(width, 64);
    for (const int64_t count : Ints{3, 200, streamed}) {
      const Ints index = RandomInts(random, count, 50);
      for (const bool skips : {false, true}) {
        const detail::CacheSkipping skipping(skips);
        const Array out =
            GatherRows(context, Array::Copy(table, width), Of(index));
        for (int64_t i = 0; i < count; ++i) {
          const uint8_t* row = &table[index[i] * width];
          ASSERT_EQ(memcmp(out.data() + i * width, row, width), 0);
        }
      }
    }
  }
}

}  // namespace
}  // namespace graph::testing
