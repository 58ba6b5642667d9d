#include "sampling/seeds/stream_negatives.h"

#include "sampling/seeds/exactly.h"

namespace graph::detail {

StreamNegatives::StreamNegatives(const Plan& plan, const CandidateEnd& src,
                                 const CandidateEnd& dst,
                                 const LinkOptions& options,
                                 const KnownPairs* avoided)
    : avoided_(avoided) {
  for (const bool appeared : {true, false}) {
    if (appeared && !options.appeared) continue;
    Ends& ends = choices_.emplace_back(Ends{{}, dst.Open(plan, appeared)});
    if (options.mode == NegativeMode::kBinary) {
      ends.src = src.Open(plan, appeared);
    }
  }
}

NodePair StreamNegatives::Draw(Key key, int64_t src, int64_t time) const {
  NodePair pair;
  for (size_t nth = 0; nth < choices_.size() && pair.dst < 0; ++nth) {
    pair = DrawAmong(choices_[nth], key.With(nth), src, time);
  }
  return RequireNegative(pair, src);
}

NodePair StreamNegatives::DrawAmong(const Ends& ends, Key key, int64_t src,
                                    int64_t time) const {
  const Candidates from =
      ends.src ? ends.src->At(time) : Candidates{NegativeEnd(1, {}, {})};
  const Candidates to = ends.dst.At(time);
  if (from.total_weight() == 0 || to.total_weight() == 0) return {};
  const auto source = [&](int64_t rank) {
    return ends.src ? from.Node(rank) : src;
  };
  const NodePair ranks =
      DrawByRejection(key, from.ranks, to.ranks, [&](int64_t u, int64_t v) {
        return avoided_ && avoided_->Has(source(u), to.Node(v), time);
      });
  if (ranks.dst >= 0) return {source(ranks.src), to.Node(ranks.dst)};

  const auto taken_by = [&](int64_t u) {
    std::vector<int64_t> taken;
    avoided_->ForEachDestination(source(u), time, [&](int64_t node) {
      if (to.Rank(node) < to.ranks.size) taken.push_back(to.Rank(node));
    });
    return taken;
  };
  const auto [u, v] = DrawFreePair(key.With(2 * kNegativeTries), from.ranks,
                                   to.ranks, taken_by);
  return v < 0 ? NodePair() : NodePair{source(u), to.Node(v)};
}

}  // namespace graph::detail
