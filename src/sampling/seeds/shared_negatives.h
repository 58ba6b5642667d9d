// Negatives that all the links of a batch share: its own destinations, and a
// pool of drawn ones. None is rejected. A mask says where one is true instead.
#pragma once

#include "sampling/seeds/candidates.h"
#include "sampling/seeds/known_pairs.h"

namespace graph::detail {

/// A batch's links of one group. Times are ordered, and 0 if there are none.
struct BatchLinks {
  std::vector<int64_t> src, dst, times;

  int64_t size() const { return std::ssize(src); }
};

struct SharedColumns {
  std::vector<int64_t> nodes;  ///< The batch's own first, and then the pool.
  int64_t num_own = 0;
  int64_t earliest = 0;                ///< The link whose time the pool has.
  Array is_positive = {}, log_q = {};  ///< See LinkExtras.
};

class SharedNegatives {
 public:
  /// `group` has been checked.
  SharedNegatives(const LinkGroup& group, const LinkOptions& options);

  /// If `known` is null, only each link itself counts as true.
  SharedColumns Draw(const Plan& plan, const CandidateEnd& end,
                     const KnownPairs* known, const BatchLinks& links,
                     Key key) const;

 private:
  /// The share of the group's links at `time` that lead to `node`.
  double ShareOf(int64_t time, int64_t node) const;

  LinkOptions options_;
  // With in_batch: the distinct pairs of time and destination, in order, and
  // how many links come before each, and before the end.
  std::vector<std::pair<int64_t, int64_t>> destinations_;
  std::vector<int64_t> links_before_;
};

}  // namespace graph::detail
