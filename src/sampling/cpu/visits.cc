// The walks of a few sources advance in step, so that their reads overlap.
// Those that end are dropped from the list, which keeps its order.
#include "sampling/cpu/visits.h"

#include <algorithm>
#include <vector>

namespace graph::detail {
namespace {

class Crowd {
 public:
  /// About as many walks as stay in the cache between passes.
  static constexpr int64_t kWalks = 512;

  Crowd(const VisitRule& rule, int64_t sources)
      : rule_(rule),
        walkers_(sources * rule.walks),
        visits_(sources * rule.most_visits()),
        ends_(sources) {}

  void Walk(Span<const Rows> path, Key key, Span<const int64_t> sources) {
    Start(key, sources);
    int64_t step = 0;
    for (int64_t visit = 0; visit < rule_.length && size_ > 0; ++visit) {
      for (; step < rule_.lead + visit * path.size(); ++step) {
        PollAt(step);
        PollFor(size_);
        Step(path[step % path.size()], step);
      }
      Visit(step - 1);
    }
  }

  Span<const int64_t> VisitsOf(int64_t source) const {
    const int64_t first = source * rule_.most_visits();
    return SpanOf(visits_).subspan(first, ends_[source] - first);
  }

 private:
  struct Walker {
    Key key;
    int64_t at;  // Its node, or in mid-step its edge.
    int64_t source;
  };

  void Start(Key key, Span<const int64_t> sources) {
    Walker* next = walkers_.data();
    for (int64_t i = 0; i < sources.size(); ++i) {
      const int64_t source = sources[i];
      const Key own = key.With(source);
      for (int64_t walk = 0, walks = rule_.walks; walk < walks; ++walk) {
        *next++ = {own.With(walk), source, i};
      }
      ends_[i] = i * rule_.most_visits();
    }
    size_ = next - walkers_.data();
  }

  void Step(const Rows& given, int64_t step) {
    const Rows rows = given;  // No store can alias a copy.
    for (const Walker& walker : live()) {
      __builtin_prefetch(&rows.indptr[walker.at]);
    }
    for (Walker& walker : live()) {
      walker.at = VisitRule::Step(rows, walker.key, step, walker.at);
      __builtin_prefetch(rows.indices.address(std::max<int64_t>(walker.at, 0)));
    }
    Walker* kept = walkers_.data();
    for (const Walker& walker : live()) {
      if (walker.at < 0) continue;
      *kept++ = {walker.key, rows.indices[walker.at], walker.source};
    }
    size_ = kept - walkers_.data();
  }

  void Visit(int64_t step) {
    const VisitRule rule = rule_;
    Walker* kept = walkers_.data();
    for (const Walker walker : live()) {
      visits_[ends_[walker.source]++] = walker.at;
      *kept = walker;
      kept += rule.GoesOn(walker.key, step);
    }
    size_ = kept - walkers_.data();
  }

  Span<Walker> live() { return SpanOf(walkers_).subspan(0, size_); }

  VisitRule rule_;
  std::vector<Walker> walkers_;
  std::vector<int64_t> visits_, ends_;
  int64_t size_ = 0;
};

}  // namespace

void RankVisits(const VisitRule& rule, Span<const Rows> path, Key key,
                Span<const int64_t> sources, const Rankings& out) {
  const int64_t together = std::max<int64_t>(
      1, std::min({sources.size(), Crowd::kWalks / rule.walks,
                   VisitRule::kMostVisits / rule.most_visits()}));
  Crowd crowd(rule, together);
  std::vector<int64_t> nodes(Tally::NodesFor(rule.most_visits()));
  std::vector<uint32_t> words(Tally::WordsFor(rule.most_visits()));
  const Tally tally(SpanOf(nodes), SpanOf(words));
  ForEachStretch(sources.size(), together, [&](int64_t begin, int64_t end) {
    crowd.Walk(path, key, sources.subspan(begin, end - begin));
    for (int64_t i = begin; i < end; ++i) {
      tally.Rank(crowd.VisitsOf(i - begin), rule.Skipped(sources[i]), out, i);
    }
  });
}

}  // namespace graph::detail
