// Ranks the nodes that short walks from one source visit, as PinSAGE does (Ying
// et al. 2018). With restarts, the counts estimate personalised PageRank.
#pragma once

#include <cmath>

#include "sampling/rules/weighted.h"

namespace graph::detail {

/// The walks of one source. They go round and round a path of edge types.
struct VisitRule {
  /// The most that `walks * length` may be.
  static constexpr int64_t kMostVisits = int64_t{1} << 20;

  int64_t walks = 1;
  int64_t length = 1;  ///< The most visits that one walk makes.
  /// The steps to a walk's first visit. Each lap of the path makes one more.
  int64_t lead = 1;
  /// The chance that a walk ends after a visit, as a fraction of 2^64.
  uint64_t restart = 0;
  /// Whether the source is left out of its own ranking. Requires that visits
  /// are to nodes of its type.
  bool skips_source = true;

  /// Requires 0 <= chance < 1.
  static uint64_t Fraction(double chance) {
    return static_cast<uint64_t>(std::ldexp(chance, 64));
  }

  GRAPH_HOST_DEVICE int64_t most_visits() const { return walks * length; }
  /// The node, or -1, whose visits do not count.
  GRAPH_HOST_DEVICE int64_t Skipped(int64_t source) const {
    return skips_source ? source : -1;
  }
  /// Whether the walk with that key goes on after its visit at `step`.
  GRAPH_HOST_DEVICE bool GoesOn(Key walk, int64_t step) const {
    return walk.With(2 * step + 1).bits() >= restart;
  }

  /// The position of the edge by which a walk leaves `node`, or -1 at a dead
  /// end. `rows` may have weights and exclusions, but no times.
  GRAPH_HOST_DEVICE static int64_t Step(const Rows& rows, Key walk,
                                        int64_t step, int64_t node) {
    const Key key = walk.With(2 * step);
    if (!rows.sums.empty()) return DrawEligible(rows, key, node);
    const Row row = rows.Whole(node);
    if (row.degree == 0) return -1;
    const int64_t position = row.first + key.Below(row.degree);
    if (rows.excluded.empty()) return position;
    // Few draws meet an excluded edge, and only those narrow the row.
    const int64_t at = CountBelow(rows.excluded, position);
    return at < rows.excluded.size() && rows.excluded[at] == position
               ? DrawEligible(rows, key.With(0), node)
               : position;
  }

 private:
  GRAPH_HOST_DEVICE static int64_t DrawEligible(const Rows& rows, Key key,
                                                int64_t node) {
    Row row = rows.Whole(node);
    rows.Narrow(row, 0, {1, true});
    if (row.count == 0) return -1;
    return row.first + (rows.sums.empty()
                            ? rows.OffsetOfRank(row, key.Below(row.eligible))
                            : WeightedDrawRule{}.At(rows, row, key, 0));
  }
};

/// The most visited nodes of some sources: room for `top` for each.
struct Rankings {
  int64_t top = 0;
  Span<int64_t> nodes, visits;
  Span<int64_t> sizes;  ///< How much of its room each source has filled.

  GRAPH_HOST_DEVICE Rankings subspan(int64_t first, int64_t count) const {
    return {top, nodes.subspan(first * top, count * top),
            visits.subspan(first * top, count * top),
            sizes.subspan(first, count)};
  }
};

/// Counts one source's visits in a hash table, and ranks them by a counting
/// sort. Whether a node is new is a coin toss, so nothing branches on that.
class Tally {
 public:
  /// The working memory that so many visits need.
  GRAPH_HOST_DEVICE static int64_t NodesFor(int64_t visits) {
    return visits + kFirst;
  }
  GRAPH_HOST_DEVICE static int64_t WordsFor(int64_t visits) {
    return NodesFor(visits) + (int64_t{1} << TableBits(visits));
  }

  GRAPH_HOST_DEVICE Tally(Span<int64_t> nodes, Span<uint32_t> words)
      : nodes_(nodes),
        counts_(words.subspan(0, nodes.size())),
        table_(words.subspan(nodes.size(), words.size() - nodes.size())) {}

  /// Fills ranking `i` of `out` with the nodes of `visits`, other than
  /// `skipped`: the most visited first, and of equals the one that comes first.
  GRAPH_HOST_DEVICE void Rank(Span<const int64_t> visits, int64_t skipped,
                              const Rankings& out, int64_t i) const {
    const int64_t end = Count(visits, skipped);
    uint32_t most = 0;
    for (int64_t at = kFirst; at < end; ++at) {
      most = counts_[at] > most ? counts_[at] : most;
    }
    // The table has served, and now holds the next rank for each count.
    for (uint32_t count = 0; count <= most; ++count) table_[count] = 0;
    for (int64_t at = kFirst; at < end; ++at) ++table_[counts_[at]];
    uint32_t ranked = 0;
    for (uint32_t count = most; count > 0; --count) {
      const uint32_t equals = table_[count];
      table_[count] = ranked;
      ranked += equals;
    }
    const Span<uint32_t> order = table_.subspan(most + 1, ranked);
    for (int64_t at = kFirst; at < end; ++at) {
      order[table_[counts_[at]]++] = static_cast<uint32_t>(at);
    }
    const int64_t size = ranked < out.top ? ranked : out.top;
    for (int64_t rank = 0; rank < size; ++rank) {
      out.nodes[i * out.top + rank] = nodes_[order[rank]];
      out.visits[i * out.top + rank] = counts_[order[rank]];
    }
    out.sizes[i] = size;
  }

 private:
  // An empty entry points to place 0, which holds the node that is looked for.
  // Place 1 is the skipped node's.
  static constexpr uint32_t kFirst = 2;

  GRAPH_HOST_DEVICE static int TableBits(int64_t visits) {
    return BitWidth(visits) + 2;
  }

  // Lists the nodes in order of first visit, and returns where they end.
  GRAPH_HOST_DEVICE int64_t Count(Span<const int64_t> visits,
                                  int64_t skipped) const {
    const int bits = TableBits(visits.size());
    const int64_t size = int64_t{1} << bits;
    const auto home = [=](int64_t node) {
      return static_cast<int64_t>(
          static_cast<uint64_t>(node) * 0x9E3779B97F4A7C15 >> (64 - bits));
    };
    for (uint32_t& entry : table_.subspan(0, size)) entry = 0;
    for (uint32_t& count : counts_.subspan(0, NodesFor(visits.size()))) {
      count = 0;
    }
    nodes_[1] = skipped;
    table_[home(skipped)] = 1;
    uint32_t end = kFirst;
    for (const int64_t node : visits) {
      nodes_[0] = nodes_[end] = node;
      int64_t at = home(node);
      while (nodes_[table_[at]] != node) at = (at + 1) & (size - 1);
      const uint32_t is_new = table_[at] == 0;
      table_[at] |= end & -is_new;
      ++counts_[table_[at]];
      end += is_new;
    }
    return end;
  }

  Span<int64_t> nodes_;
  Span<uint32_t> counts_, table_;
};

}  // namespace graph::detail
