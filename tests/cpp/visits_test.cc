// Rankings by visits, against walks taken one by one and counted in a map.
#include "sampling/cpu/visits.h"

#include <map>

#include "random_case.h"

namespace graph::testing {
namespace {

using detail::VisitRule;
using NodeAndVisits = std::pair<int64_t, int64_t>;

std::vector<NodeAndVisits> RankSlowly(const VisitRule& rule,
                                      const std::vector<detail::Rows>& path,
                                      detail::Key key, int64_t source) {
  std::map<int64_t, int64_t> counts;
  std::map<int64_t, std::pair<int64_t, int64_t>> first;  // Step and walk.
  for (int64_t walk = 0; walk < rule.walks; ++walk) {
    const detail::Key own = key.With(source).With(walk);
    int64_t node = source;
    for (int64_t step = 0, made = 0; made < rule.length; ++step) {
      const detail::Rows& rows = path[step % path.size()];
      const int64_t position = VisitRule::Step(rows, own, step, node);
      if (position < 0) break;
      node = rows.indices[position];
      if (step + 1 != rule.lead + made * std::ssize(path)) continue;
      ++made;
      ++counts[node];
      auto& earliest = first.try_emplace(node, step, walk).first->second;
      earliest = std::min(earliest, {step, walk});
      if (!rule.GoesOn(own, step)) break;
    }
  }
  if (rule.skips_source) counts.erase(source);
  std::vector<NodeAndVisits> ranked(counts.begin(), counts.end());
  std::ranges::sort(ranked, {}, [&](const NodeAndVisits& entry) {
    return std::pair(-entry.second, first[entry.first]);
  });
  return ranked;
}

TEST(RankVisits, EqualsWalksTakenOneByOne) {
  int64_t ranked = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const auto up_to = [&](int64_t most) {
      return 1 + RandomInts(random, 1, most)[0];
    };
    const detail::Plan plan =
        detail::PlanWalks(RandomGraph(random, 40, up_to(200)), {.length = 1});
    const std::vector<detail::Rows> path(up_to(3), plan.edges[0].rows());
    const VisitRule rule{up_to(seed % 10 == 0 ? 700 : 60), up_to(4), up_to(3),
                         VisitRule::Fraction(seed % 3 * 0.3), seed % 2 == 0};
    const Ints sources = RandomInts(random, 30, 40);
    const int64_t top = up_to(12);
    Ints nodes(30 * top), visits(30 * top), sizes(30);
    const detail::Key key = detail::Key().With(seed);
    RankVisits(rule, detail::SpanOf(path), key, detail::SpanOf(sources),
               {top, detail::SpanOf(nodes), detail::SpanOf(visits),
                detail::SpanOf(sizes)});
    for (int64_t i = 0; i < 30; ++i) {
      auto expected = RankSlowly(rule, path, key, sources[i]);
      expected.resize(std::min(top, std::ssize(expected)));
      std::vector<NodeAndVisits> actual;
      for (int64_t at = i * top; at < i * top + sizes[i]; ++at) {
        actual.emplace_back(nodes[at], visits[at]);
      }
      ASSERT_EQ(actual, expected) << "case " << seed;
      ranked += sizes[i];
    }
  }
  EXPECT_GT(ranked, 3000);
}

}  // namespace
}  // namespace graph::testing
