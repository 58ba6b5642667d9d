#include "sampling/cpu/node_set.h"

#include <unordered_map>

#include "support.h"

namespace graph::testing {
namespace {

using detail::NodeSet;
using detail::SpanOf;

// Checks one batch of codes drawn from `pool` against a standard map.
void ExpectNumbersLikeAMap(detail::StreamContext& ctx, NodeSet& set,
                           Random& random, const Ints& pool) {
  const auto draw = [&](int64_t count) {
    Ints codes = RandomInts(random, count, std::ssize(pool));
    for (int64_t& code : codes) code = pool[code];
    return codes;
  };
  Ints list = draw(std::ssize(pool) / 8);
  std::unordered_map<int64_t, int64_t> locals;
  for (int64_t i = 0; i < std::ssize(list); ++i) locals.emplace(list[i], i);
  set.AddSeeds(ctx, SpanOf(list));

  for (int call = 0; call < 3; ++call) {
    Ints codes = draw(std::ssize(pool) / 2), expected;
    for (const int64_t code : codes) {
      const auto [entry, fresh] = locals.emplace(code, list.size());
      if (fresh) list.push_back(code);
      expected.push_back(entry->second);
    }
    set.Relabel(ctx, SpanOf(codes));
    ASSERT_EQ(codes, expected);
  }
  ASSERT_EQ(Ints(set.codes().begin(), set.codes().end()), list);
  for (const int64_t code : pool) {
    ASSERT_EQ(set.Find(code), locals.contains(code) ? locals[code] : -1);
  }
}

// The table is dense up to 22 bits, and its hash identifies up to 28.
TEST(NodeSet, NumbersCodesOfAnyLengthByFirstAppearance) {
  Random random(1);
  detail::StreamContext ctx;
  std::unique_ptr<NodeSet> set;
  for (const int bits : {12, 22, 23, 28, 29, 33, 62, 10}) {
    const int64_t limit = int64_t{1} << bits;
    for (const int64_t size : {700, 22'000, 9, 700}) {
      Ints pool = RandomInts(random, size, limit);
      pool[0] = 0;
      pool[1] = limit - 1;
      NodeSet::Reset(ctx, set, limit);
      ASSERT_NO_FATAL_FAILURE(ExpectNumbersLikeAMap(ctx, *set, random, pool))
          << size << " codes of " << bits << " bits";
    }
  }
}

// Multiples of the hash's inverse differ only in its lowest bits, so they share
// a home and a tag. The highest of them spill past the table's end.
TEST(NodeSet, TellsApartCodesThatCollide) {
  Random random(2);
  detail::StreamContext ctx;
  std::unique_ptr<NodeSet> set;
  for (const int bits : {28, 29, 40}) {
    const uint64_t multiplier = 0x9E3779B97F4A7C15 >> (64 - bits) | 1;
    uint64_t inverse = multiplier;
    for (int step = 0; step < 5; ++step) inverse *= 2 - multiplier * inverse;
    Ints pool;
    for (int64_t hash = -100; hash < 100; ++hash) {
      pool.push_back(static_cast<int64_t>(hash * inverse % (1ULL << bits)));
    }
    NodeSet::Reset(ctx, set, int64_t{1} << bits);
    ExpectNumbersLikeAMap(ctx, *set, random, pool);
  }
}

}  // namespace
}  // namespace graph::testing
