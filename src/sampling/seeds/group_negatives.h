// Joins the kinds of negatives, for one group of links.
#pragma once

#include <optional>

#include "sampling/seeds/hard_negatives.h"
#include "sampling/seeds/negatives.h"
#include "sampling/seeds/shared_negatives.h"

namespace graph::detail {

/// Returns `options` with all that they imply. @throws std::invalid_argument
LinkOptions CheckLinkOptions(LinkOptions options,
                             const std::vector<LinkGroup>& groups);

/// A batch's links of one group, and then their negatives.
struct Pairs {
  std::vector<int64_t> src;
  std::vector<int64_t> dst;   ///< -1 where a row of given negatives has none.
  std::vector<int64_t> link;  ///< The place in the batch of the pair's link.
  Array chosen = {};          ///< Which are historical, or hard.
  std::optional<SharedColumns> shared = {};

  void Add(NodePair pair, int64_t of_link) {
    PollAt(std::ssize(src));
    src.push_back(pair.src);
    dst.push_back(pair.dst);
    link.push_back(of_link);
  }
};

/// Thread-safe.
class GroupNegatives {
 public:
  /// `options` and `group` have been checked, but for its weights and its given
  /// negatives.
  GroupNegatives(const Graph& graph, const LinkGroup& group,
                 const LinkOptions& options);

  /// `items` are positions in the group. Without a key, each negative is a
  /// blank, which requires AreAllRandom.
  Pairs Draw(const Plan& plan, const std::vector<int64_t>& items,
             std::optional<Key> key) const;

  /// Whether `random()` draws them all, as a GPU can too.
  bool AreAllRandom() const;
  const NegativeSampler& random() const { return random_; }

 private:
  bool NeedsKnownPairs() const;
  int64_t TimeOf(int64_t item) const;
  /// The place in a batch of `count` links of the link of negative `nth`.
  int64_t LinkOf(int64_t nth, int64_t count) const;
  void AddGiven(const std::vector<int64_t>& items, Pairs& pairs) const;
  /// Puts the negatives that are not random at the start of their rows.
  void Choose(const Plan& plan, const KnownPairs* known,
              const std::vector<int64_t>& items, Key key, Pairs& pairs) const;
  /// Draws each negative that is still a blank.
  void DrawRandom(const Plan& plan, const KnownPairs* avoided,
                  const std::vector<int64_t>& items, Key key,
                  Pairs& pairs) const;

  Graph graph_;
  LinkGroup group_;
  LinkOptions options_;
  NegativeSampler random_;
  CandidateEnd src_, dst_;
  SortedPairs known_links_;
  std::optional<SharedNegatives> shared_;
  std::optional<HardNegatives> hard_;
};

}  // namespace graph::detail
