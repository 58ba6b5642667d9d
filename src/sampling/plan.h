// A sampler's options, checked and turned into the arrays that drivers read.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/sampler.h"
#include "sampling/rules/rows.h"

namespace graph::detail {

class LazyIndex;

/// One edge type, in the direction that it is sampled. Rows explains the rest.
struct Adjacency {
  int row_type = 0;
  int neighbor_type = 0;
  Csr csr = {};
  int rule = 0;  ///< Its place in PickRules.

  Array sums = {};
  bool has_zeros = false;
  bool has_weights = false;  ///< Rather than a mask, or nothing.

  Array by_time = {};
  CoarseClock clock = {};
  Array times = {};  ///< Absent where the coarse clock is exact.
  bool times_on_nodes = false;
  bool in_time_order = false;

  /// Stands for `sums` and `by_time` until it is known where they are read.
  std::shared_ptr<LazyIndex> lazy = nullptr;

  /// For kBidirectional: MirrorIds of this type and its reverse.
  Array mirror_ids = {};

  bool weighted() const { return has_weights; }
  /// Its rows, with no edge excluded and no roots' times. If `lazy` is set,
  /// the first call builds the indexes on the host.
  Rows rows() const;
};

/// Adds a lazy time index. `times` is by neighbour or by edge id.
void IndexTimes(Adjacency& adjacency, const Array& times, bool on_nodes);
/// Checks `weights`, and adds a lazy index of them, in time order if that
/// exists. In an error, `of_type` follows the edge's id.
void IndexWeights(Adjacency& adjacency, const Array& weights,
                  std::string_view of_type);

/// An edge type's index as a store holds it, unchecked. See stored_index.h.
struct StoredIndex {
  Array by_time = {}, sums = {};
  bool of_mask = false;  ///< Whether `sums` was made from a mask.
};
/// Empty, or one for each edge type, which stands for its weights if it has an
/// array.
using StoredIndexes = std::vector<StoredIndex>;

/// Checks a CPU vector of `count` times, of floats or else of integers.
void CheckTimes(std::string_view name, const Array& times, int64_t count,
                bool floats);

class FetchedRows;
class LinkIndexes;
class Method;

std::shared_ptr<LinkIndexes> NewLinkIndexes();

struct Plan {
  Graph graph;
  /// With a fan-out for every edge type, and without the weights.
  NeighborOptions options;
  std::vector<Adjacency> edges = {};
  std::shared_ptr<const Method> method = nullptr;
  /// What the method reads besides `edges`. Any may be absent.
  std::vector<Array> method_arrays = {};
  bool temporal = false;
  bool float_times = false;
  Device device = {};
  /// Whether its arrays are in the memory of `device`, a GPU.
  bool resident = false;
  /// On a shard: where strict negatives look for the graph's edges.
  FetchedRows* fetched = nullptr;
  /// What negatives derive from the host's times. Copies share it.
  std::shared_ptr<LinkIndexes> link_indexes = NewLinkIndexes();

  int num_hops() const { return static_cast<int>(options.fanouts.size()); }
  int num_node_types() const { return graph.num_node_types(); }
  int num_edge_types() const { return static_cast<int>(edges.size()); }

  /// Calls `visit` with each array that a driver reads.
  void ForEachArray(const std::function<void(Array&)>& visit);
};

/// For each edge type, the rows' slots that `edges` name: see Rows::excluded.
std::vector<Array> ExcludedSlots(const Plan& plan,
                                 const std::vector<ExcludedEdge>& edges);

/// The graph's own rows of one edge type.
Adjacency AdjacencyOf(const Graph& graph, int type, Direction direction);
/// Indexes `weights[type]`, if there are any, or adopts `stored[type]`.
void AddWeights(const Graph& graph, const std::vector<Array>& weights, int type,
                Adjacency& adjacency, const StoredIndexes& stored = {});
/// Stretches an option that may be left empty to an entry for each type.
void OnePerType(const char* name, std::vector<Array>& arrays, int count);

/// `rule` names a pick rule. Empty takes the one that the options ask for.
Plan PlanNeighbors(const Graph& graph, NeighborOptions options,
                   std::string_view rule = {},
                   const StoredIndexes& stored = {});
Plan PlanWalks(const Graph& graph, WalkOptions options,
               const StoredIndexes& stored = {});
Plan PlanImportance(const Graph& graph, ImportanceOptions options,
                    const StoredIndexes& stored = {});
Plan PlanHistories(const Graph& graph, const HistoryOptions& options);
Sampler SamplerOf(Plan plan);

}  // namespace graph::detail
