// What negatives need to know of a graph's past. These indexes follow from a
// plan's times, so they belong to it, and all its loaders and calls share them.
#pragma once

#include <array>
#include <map>
#include <utility>

#include "sampling/plan.h"
#include "sampling/seeds/kept.h"

namespace graph::detail {

/// For each source, its distinct destinations in order of their first edge.
class Partners {
 public:
  struct Meeting {
    int64_t time, node;
    bool operator<(const Meeting& other) const {
      return std::pair(time, node) < std::pair(other.time, other.node);
    }
  };

  /// With `both_ways`, an edge also makes its source a partner of its
  /// destination. `times` is by edge id.
  Partners(const Graph& graph, int edge_type, const Array& times,
           bool both_ways);

  /// Those that `src` first met before ordered time `time`.
  Span<const Meeting> Before(int64_t src, int64_t time) const;

 private:
  std::vector<int64_t> starts_;
  std::vector<Meeting> meetings_;
};

enum class LinkSide { kSource, kDestination };

/// The nodes of one type, in order of the time from which a link's negative may
/// be each. Those that it may never be are left out.
struct Arrivals {
  std::vector<int64_t> nodes, times;
  std::vector<int64_t> ranks;  ///< Each node's place, or INT64_MAX.
};

/// Thread-safe. Each index is built when it is first asked for.
class LinkIndexes {
 public:
  /// Requires times on the edges.
  std::shared_ptr<const Partners> PartnersOf(const Plan& plan, int edge_type,
                                             bool both_ways);
  /// A node arrives once its own time allows, and with `appeared` no earlier
  /// than the first edge that has it on that `side`. Null if nothing limits it.
  std::shared_ptr<const Arrivals> ArrivalsOf(const Plan& plan, int edge_type,
                                             LinkSide side, bool appeared);

 private:
  using Name = std::array<int, 3>;

  std::map<Name, Kept<Partners>> partners_;
  std::map<Name, Kept<Arrivals>> arrivals_;
};

}  // namespace graph::detail
