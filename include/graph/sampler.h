#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "graph/graph.h"

namespace graph {
class Sampler;
namespace detail {
struct Plan;
Sampler SamplerOf(Plan plan);
}  // namespace detail

/// The fan-out that takes every neighbour.
inline constexpr int64_t kAllNeighbors = -1;

enum class Direction { kIn, kOut };

enum class SubgraphKind {
  kDirectional,    ///< The edges that were picked.
  kInduced,        ///< Every eligible edge between the nodes reached.
  kBidirectional,  ///< The picked edges, then the reverses that they lack.
};

/// Times are CPU vectors, either all of integers or all of floats, without NaN.
/// An edge is eligible if its time, or else its neighbour's, is at most the
/// time of its tree's seed. An absent array constrains nothing.
struct TimeOptions {
  std::vector<Array> node_times = {};  ///< For each node type.
  std::vector<Array> edge_times = {};  ///< For each edge type.
  bool strict = false;                 ///< Less than, rather than at most.
  /// Eligible times are also at least the seed's time minus this.
  std::variant<std::monostate, int64_t, double> window = {};
  bool most_recent = false;  ///< Picks among the newest `fanout` edges only.
};

struct NeighborOptions {
  /// For each hop from the seeds outward: one fan-out for each edge type, or
  /// one for all of them.
  std::vector<std::vector<int64_t>> fanouts = {};
  bool replace = false;
  /// Expands every node again at each hop, rather than only the new ones.
  bool blocks = false;
  /// Gives each seed a tree of its own. Times imply it.
  bool disjoint = false;
  /// Lets the nodes of a hop prefer the same neighbours (LABOR).
  bool labor = false;
  Direction direction = Direction::kIn;
  SubgraphKind subgraph = SubgraphKind::kDirectional;
  /// For each edge type, by edge id: kFloat32 or kFloat64 weights, a kUInt8
  /// mask, or nothing.
  std::vector<Array> weights = {};
  TimeOptions time = {};
  /// For kBidirectional: the type that has each type's edges turned round, in
  /// any order, or -1. Empty pairs each type with itself where its ends allow.
  std::vector<int> reverse_types = {};
};

/// Walks follow out-edges, and stop where there is none. They ignore
/// Seeds::excluded.
struct WalkOptions {
  int64_t length = 0;  ///< In steps.
  /// The edge type of each step, repeated as needed.
  std::vector<int> metapath = {0};
  std::vector<Array> weights = {};  ///< As in NeighborOptions.
  /// node2vec's return and in-out parameters.
  double p = 1;
  double q = 1;
};

/// A node's neighbours are the other nodes that its walks along out-edges visit
/// most. Of nodes with as many visits, the one reached in fewer steps wins, and
/// then the one that an earlier walk reached. No walk takes an excluded edge.
///
/// The edges from those neighbours are not the graph's, and have no ids. Those
/// of a metapath are in the Subgraph::Edges of its first edge type.
struct ImportanceOptions {
  std::vector<int64_t> fanouts = {};  ///< For each hop, or kAllNeighbors.
  int64_t walks = 100;                ///< Times `length`, at most 2^20.
  int64_t length = 2;    ///< The most laps, up to 1,024. Each ends in a visit.
  double restart = 0.5;  ///< The chance that a walk ends after a visit.
  /// Edge types that lead from a node type back to it; one list at most for
  /// each node type.
  std::vector<std::vector<int>> metapaths = {{0}};
  std::vector<Array> weights = {};  ///< As in NeighborOptions.
  bool blocks = false;              ///< As in NeighborOptions.
};

/// The edges that make up a node's history. A self-loop counts once.
enum class HistoryDirection { kIn, kOut, kBoth };

/// For a graph of one node type and one edge type, with fewer than 2^32 of
/// each. An edge is eligible strictly before the time of its row: the seed's,
/// and in later hops that of the edge which led there. Among equal times the
/// higher edge id is the later. Histories ignore Seeds::excluded.
struct HistoryOptions {
  std::vector<int64_t> fanouts = {};  ///< The slots of a row: 1 to 4,096.
  Array edge_times = {};              ///< For each edge, as in TimeOptions.
  bool most_recent = true;            ///< Or else uniform, without repeats.
  HistoryDirection direction = HistoryDirection::kIn;
};

/// An edge that no node may pick. An id of -1 means every edge from src to dst.
struct ExcludedEdge {
  int edge_type = 0;
  int64_t src = 0;
  int64_t dst = 0;
  int64_t id = -1;
};

/// The seeds of one batch, on the CPU.
struct Seeds {
  std::vector<Array> nodes = {};  ///< For each node type; absent means none.
  /// A time for each seed, type after type. Node times serve where absent.
  Array times = {};
  std::vector<ExcludedEdge> excluded = {};
};

/// All that a batch's randomness depends on.
struct BatchKey {
  uint64_t random_seed = 0;
  int64_t epoch = 0;
  int64_t index = 0;
};

/// How a subgraph holds its edges, which are the same either way.
enum class EdgeLayout {
  kCoo,  ///< In Subgraph::Edges::index.
  kCsc,  ///< In `indptr` and `indices`. Only for kDirectional.
};

/// What was sampled. Its arrays are kInt64, and a position in `ids` is a local
/// id. Block h has the edges of hop h; its destinations are the nodes found
/// before that hop, and its sources those found up to its end.
///
/// In histories, each seed or slot has a row of slots in the next hop, oldest
/// first. The ids of nodes and edges list those, with no `index`. A row's first
/// slots may be padding, with the ids -1, and with zeros as time and features.
struct Subgraph {
  struct Nodes {
    Array ids;    ///< The seeds, then new nodes in order of first appearance.
    Array roots;  ///< If disjoint: each node's seed, counted over all types.
    std::vector<int64_t> per_hop;  ///< The seeds, then each hop's new nodes.
    Array mask = {};               ///< If padded: kUInt8, and zero for padding.
    Array times = {};  ///< In histories: kInt64, or kFloat64 for floats.
  };
  struct Edges {
    Array index;  ///< Two rows of local ids: sources and destinations.
    Array ids;
    std::vector<int64_t> per_hop;  ///< Empty unless kDirectional.
    /// In kCsc: the local id of each edge's neighbour, and where the edges of
    /// each expanded node start. Each block has an indptr of its own, counted
    /// from its first edge. Otherwise the hops, if there are any, share one.
    Array indices = {};
    std::vector<Array> indptr = {};
    Array mask = {};  ///< If padded: kUInt8, and zero for padding.
    /// By importance: each edge's visits, and as kFloat32 their share of those
    /// that its destination has in that hop.
    Array visits = {}, weights = {};
  };

  std::vector<Nodes> nodes;  ///< For each node type.
  std::vector<Edges> edges;  ///< For each edge type.
  /// From a walk sampler: a row of global ids for each seed, padded with -1.
  Array walks;
};

/// A way of sampling one graph. It is immutable, cheap to copy and thread-safe.
/// It shares its time arrays, and reads the weights only while it is built. It
/// indexes both on the device that first samples, or in To.
/// A batch has fewer than 2^31 nodes, and edges, of each type.
class Sampler {
 public:
  /// @throws std::invalid_argument naming the option, or the edge whose weight
  /// is negative or not finite.
  static Sampler Neighbors(const Graph& graph, NeighborOptions options);
  static Sampler Walks(const Graph& graph, WalkOptions options);
  /// On a GPU, a batch waits once for each hop and metapath.
  static Sampler Importance(const Graph& graph, ImportanceOptions options);
  /// Indexes the edges by time at once, on the host.
  static Sampler Histories(const Graph& graph, const HistoryOptions& options);

  /// This sampler with its graph copied to the context's device. Waits.
  Sampler To(Context& context) const;

  /// Equal arguments give equal results on every device. The context is on the
  /// CPU, or on the device given to To. On a GPU it waits for the stream once,
  /// and once more for each hop without a bound on its size, for excluded
  /// edges, and for a subgraph that is not kDirectional.
  /// @throws std::out_of_range, std::invalid_argument, OutOfMemory
  Subgraph Sample(Context& context, const Seeds& seeds, BatchKey key) const;

  const std::shared_ptr<const detail::Plan>& plan() const { return host_; }

 private:
  friend Sampler detail::SamplerOf(detail::Plan);
  explicit Sampler(detail::Plan plan);

  std::shared_ptr<const detail::Plan> host_, placed_;
};

}  // namespace graph
