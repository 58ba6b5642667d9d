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
  /// Triplets' negatives that are given rather than drawn: a matrix with a row
  /// of destinations for each link. A -1 gets the link's own destination.
  Array negatives = {};
};

enum class NegativeMode {
  kBinary,   ///< Both ends are drawn: ceil(amount * links) for a batch.
  kTriplet,  ///< Each link's source gets `amount` new destinations, in a row.
};

/// Negatives from a range of ranks among the nodes that walks from the link's
/// source visit. Only nodes that could be random negatives have a rank.
struct HardNegativeOptions {
  double share = 0;  ///< Of each link's negatives. It implies kTriplet.
  int64_t first_rank = 0, end_rank = 0;
  int64_t walks = 200;
  int64_t length = 3;    ///< The most visits of a walk: one for each lap.
  double restart = 0.5;  ///< The chance that it ends after a visit.
  /// A loop of edge types from the sources' type, by the destinations'. Empty:
  /// the links' own type, and between two node types back along it too.
  std::vector<int> metapath = {};
};

struct LinkOptions {
  NegativeMode mode = NegativeMode::kBinary;
  double amount = 0;
  /// A negative is never an edge of the graph, nor one of the group's links.
  bool strict = true;
  /// Orders the distinct ends by id, rather than by first appearance.
  bool sort = false;

  /// The links are events: `strict` avoids only the edges and links at a link's
  /// own time. `historical` and `appeared` imply it, and so do shared negatives
  /// of links with times.
  bool events = false;
  /// For events within one node type: an edge or link from v to u also counts
  /// as one from u to v, except for `appeared`.
  bool undirected = false;
  /// The share of each link's negatives that are distinct destinations of its
  /// source's earlier edges, as far as there are any. It implies kTriplet.
  double historical = 0;
  /// An end of a random negative has been that end of an edge by the link's
  /// time, unless that leaves no negative.
  bool appeared = false;

  /// How many destinations to draw for all the links of a batch, and whether
  /// they also share their own. Either implies kTriplet.
  int64_t shared = 0;
  bool in_batch = false;

  /// For links without times.
  HardNegativeOptions hard = {};
};

/// What a batch says of the negatives of a group, beyond their ends. The arrays
/// that do not apply are absent.
struct LinkExtras {
  /// kUInt8, a row for each link: whether each negative is of that kind.
  Array historical = {}, hard = {};
  /// The local ids of the shared negatives: the links' own, then those drawn.
  Array shared_index = {};
  /// kUInt8, a row for each link: whether its source and each shared negative
  /// are a pair that `strict` avoids, or without that the link itself.
  Array shared_is_positive = {};
  /// kFloat32: the log of how often each one's node is expected among them.
  Array shared_log_q = {};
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
