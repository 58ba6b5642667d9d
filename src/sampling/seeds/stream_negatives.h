// The random negatives of links in a stream of events. None depends on a later
// edge.
#pragma once

#include <optional>

#include "sampling/seeds/candidates.h"
#include "sampling/seeds/known_pairs.h"

namespace graph::detail {

/// Draws random negatives for one batch. Times are ordered.
class StreamNegatives {
 public:
  /// `avoided` may be null, and must otherwise outlive this object.
  StreamNegatives(const Plan& plan, const CandidateEnd& src,
                  const CandidateEnd& dst, const LinkOptions& options,
                  const KnownPairs* avoided);

  /// A negative whose source is `src`, or is drawn too if that is -1. If the
  /// nodes that have appeared make none, it is drawn from all.
  /// @throws std::invalid_argument if there is no such pair.
  NodePair Draw(Key key, int64_t src, int64_t time) const;

 private:
  struct Ends {
    std::optional<Population> src;
    Population dst;
  };

  NodePair DrawAmong(const Ends& ends, Key key, int64_t src,
                     int64_t time) const;

  std::vector<Ends> choices_;  // The first that has a negative gives it.
  const KnownPairs* avoided_;
};

}  // namespace graph::detail
