#include "array/cpu/hot_rows.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace graph::detail {
namespace {

constexpr int64_t kHotBudget = 32 << 10;

// Reads a row whose value is its own number. Returns whether the cache had it.
bool ReadHot(HotRows& cache, int64_t row) {
  int64_t value = -1;
  const uint64_t generation = cache.generation();
  if (cache.Find(generation, row, reinterpret_cast<std::byte*>(&value))) {
    EXPECT_EQ(value, row);
    return true;
  }
  cache.Offer(generation, row, reinterpret_cast<const std::byte*>(&row));
  return false;
}

int64_t CountHotHits(HotRows& cache, int64_t begin, int64_t end) {
  int64_t hits = 0;
  for (int64_t row = begin; row < end; ++row) hits += ReadHot(cache, row);
  return hits;
}

TEST(HotRows, KeepsFrequentRowsThroughAScanLargerThanItself) {
  HotRows cache(kHotBudget, sizeof(int64_t));
  for (int round = 0; round < 10; ++round) CountHotHits(cache, 0, 200);
  EXPECT_EQ(CountHotHits(cache, 1000, 6000), 0);
  EXPECT_GT(CountHotHits(cache, 0, 200), 190);
}

TEST(HotRows, HoldsNoMoreThanItsBudget) {
  for (const int64_t budget : {int64_t{0}, kHotBudget}) {
    HotRows cache(budget, sizeof(int64_t));
    CountHotHits(cache, 0, 50'000);
    int64_t held = 0, value = 0;
    for (int64_t row = 0; row < 50'000; ++row) {
      held += cache.Find(cache.generation(), row,
                         reinterpret_cast<std::byte*>(&value));
    }
    EXPECT_LE(held * 16, budget);  // A row and its number.
    EXPECT_GE(held * 32, budget);
  }
}

TEST(HotRows, ServesNoRowThatWasReadBeforeAClear) {
  HotRows cache(kHotBudget, sizeof(int64_t));
  const uint64_t before = cache.generation();
  ReadHot(cache, 1);
  cache.Clear();
  const int64_t stale = -7;
  cache.Offer(before, 2, reinterpret_cast<const std::byte*>(&stale));
  EXPECT_EQ(CountHotHits(cache, 1, 3), 0);
  EXPECT_EQ(CountHotHits(cache, 1, 3), 2);
}

TEST(HotRows, GivesThreadsTheRightRows) {
  HotRows cache(1024, sizeof(int64_t));
  std::atomic<int64_t> hits = 0;
  const auto work = [&](int64_t first) {
    for (int round = 0; round < 300; ++round) {
      hits += CountHotHits(cache, first, first + 40);
      if (round % 50 == 0) cache.Clear();
    }
  };
  std::thread other(work, 20);
  work(0);
  other.join();
  EXPECT_GT(hits, 0);
}

}  // namespace
}  // namespace graph::detail
