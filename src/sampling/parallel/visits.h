// RankVisits for any executor: a kernel for each step with a call for each
// walk, and then a call for each source.
#pragma once

#include <algorithm>

#include "runtime/executor.h"
#include "sampling/rules/visits.h"

namespace graph::detail {

struct StepWalks {
  VisitRule rule;
  Rows rows;
  Key key;
  Span<const int64_t> sources;
  Span<int64_t> nodes;  ///< Where each walk is, or -1 once it has ended.
  /// For each source, those of all its walks' first visits, then the second.
  Span<int64_t> visits;
  int64_t step;
  int64_t visit;  ///< The one that this step makes, or -1.

  GRAPH_KERNEL void operator()(int64_t i) const {
    const int64_t nth = i / rule.walks;
    const int64_t walk = i % rule.walks;
    const Key own = key.With(sources[nth]).With(walk);
    int64_t node = step == 0 ? sources[nth] : nodes[i];
    if (node >= 0) {
      const int64_t position = VisitRule::Step(rows, own, step, node);
      node = position < 0 ? -1 : rows.indices[position];
    }
    if (visit >= 0) {
      visits[(nth * rule.length + visit) * rule.walks + walk] =
          node < 0 ? rule.Skipped(sources[nth]) : node;
      if (!rule.GoesOn(own, step)) node = -1;
    }
    nodes[i] = node;
  }
};

struct TallyVisits {
  VisitRule rule;
  Span<const int64_t> sources, visits;
  Span<int64_t> nodes;
  Span<uint32_t> words;
  Rankings out;

  GRAPH_KERNEL void operator()(int64_t i) const {
    const int64_t count = rule.most_visits();
    const int64_t num_nodes = Tally::NodesFor(count);
    const int64_t num_words = Tally::WordsFor(count);
    const Tally tally(nodes.subspan(i * num_nodes, num_nodes),
                      words.subspan(i * num_words, num_words));
    tally.Rank(visits.subspan(i * count, count), rule.Skipped(sources[i]), out,
               i);
  }
};

/// `path` is on the host, and the other spans on the context's device.
template <typename Executor>
void RankVisitsInParallel(StreamContext& ctx, const VisitRule& rule,
                          Span<const Rows> path, Key key,
                          Span<const int64_t> sources, const Rankings& out) {
  constexpr int64_t kVisitsAtOnce = 2 * VisitRule::kMostVisits;
  const int64_t count = rule.most_visits();
  const int64_t together = std::min(sources.size(), kVisitsAtOnce / count);
  const Scratch<int64_t> walks(ctx, "walks", together * rule.walks);
  const Scratch<int64_t> visits(ctx, "visits", together * count);
  const Scratch<int64_t> nodes(ctx, "tally nodes",
                               together * Tally::NodesFor(count));
  const Scratch<uint32_t> words(ctx, "tally counts",
                                together * Tally::WordsFor(count));
  ForEachStretch(sources.size(), together, [&](int64_t begin, int64_t end) {
    const auto some = sources.subspan(begin, end - begin);
    for (int64_t step = 0, visit = 0; visit < rule.length; ++step) {
      PollAt(step);
      const bool visits_now = step + 1 == rule.lead + visit * path.size();
      Executor::ForEach(
          ctx, "walk", some.size() * rule.walks,
          StepWalks{rule, path[step % path.size()], key, some, walks.span(),
                    visits.span(), step, visits_now ? visit : -1});
      visit += visits_now;
    }
    Executor::ForEach(
        ctx, "tally visits", some.size(),
        TallyVisits{rule, some, visits.span(), nodes.span(), words.span(),
                    out.subspan(begin, some.size())});
  });
}

}  // namespace graph::detail
