#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace graph {
namespace detail {
class Source;
}

struct NodeGroup {
  Array ids = {};
  int node_type = 0;
  Array times = {};  ///< One for each id, of the sampler's kind; or absent.
};

/// Edges to keep from the sampler while their links are in the batch. The
/// vectors have an entry for each link.
struct Exclusion {
  int edge_type = 0;
  Array src = {};
  Array dst = {};
  Array ids = {};  ///< Absent: every edge from src to dst.
};

/// Pairs of nodes, which need not be edges of the graph.
struct LinkGroup {
  Array src = {};
  Array dst = {};
  int edge_type = 0;
  Array times = {};
  std::vector<Exclusion> exclusions = {};
  /// kFloat64 weights, one for each node, for the ends of negatives. Absent
  /// means uniform.
  Array src_weights = {};
  Array dst_weights = {};
};

enum class NegativeMode {
  kBinary,   ///< Both ends are drawn: ceil(amount * links) for a batch.
  kTriplet,  ///< Each link's source gets `amount` new destinations, in a row.
};

struct LinkOptions {
  NegativeMode mode = NegativeMode::kBinary;
  double amount = 0;
  /// A negative is never an edge of the graph, nor one of the group's links.
  bool strict = true;
  /// Orders the distinct ends by id, rather than by first appearance.
  bool sort = false;
};

/// What GraphSAINT draws: a node by its out-degree; an edge from u to v by
/// 1 / out-degree(u) + 1 / in-degree(v); or a walk from a uniform node.
enum class SaintMode { kNode, kEdge, kWalk };

struct SaintOptions {
  SaintMode mode = SaintMode::kWalk;
  int64_t steps = 1;   ///< Batches in an epoch, each of batch_size draws.
  int64_t length = 2;  ///< Of a walk.
};

/// The items that a loader deals into batches. Groups are laid end to end. The
/// CPU arrays are copied while they are checked.
/// @throws std::invalid_argument, std::out_of_range
class SeedSource {
 public:
  static SeedSource Nodes(const Graph& graph,
                          const std::vector<NodeGroup>& groups);
  static SeedSource Links(const Graph& graph,
                          const std::vector<LinkGroup>& groups,
                          LinkOptions options = {});
  /// The items are clusters. `partition` has, for each node type, the cluster
  /// of each node, counted from 0.
  static SeedSource Clusters(const Graph& graph,
                             const std::vector<Array>& partition);
  /// For a plain graph.
  static SeedSource Saint(const Graph& graph, SaintOptions options);

  const detail::Source& source() const { return *source_; }

 private:
  explicit SeedSource(std::shared_ptr<const detail::Source> source)
      : source_(std::move(source)) {}

  std::shared_ptr<const detail::Source> source_;
};

}  // namespace graph
