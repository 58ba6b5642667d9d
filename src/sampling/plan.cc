#include "sampling/plan.h"

#include "sampling/graph_part.h"
#include "sampling/stored_index.h"

namespace graph::detail {

void Plan::ForEachArray(const std::function<void(Array&)>& visit) {
  for (Adjacency& a : edges) {
    for (Array* array : {&a.csr.indptr, &a.csr.indices, &a.csr.edge_ids,
                         &a.sums, &a.by_time, &a.times, &a.mirror_ids}) {
      if (*array) visit(*array);
    }
  }
  for (Array& array : method_arrays) {
    if (array) visit(array);
  }
}

Adjacency AdjacencyOf(const Graph& graph, int type, Direction direction) {
  Adjacency adjacency =
      direction == Direction::kIn
          ? Adjacency{graph.dst_type(type), graph.src_type(type),
                      GraphPart::Rows(graph, type)}
          : Adjacency{graph.src_type(type), graph.dst_type(type),
                      graph.out_edges(type)};
  if (graph.num_edges(type) < UINT32_MAX) return adjacency;
  const auto indptr = View(adjacency.csr.indptr);
  for (int64_t node = 0; node + 1 < indptr.size(); ++node) {
    GRAPH_CHECK_ARG(indptr[node + 1] - indptr[node] < UINT32_MAX, "node ", node,
                    " has ", indptr[node + 1] - indptr[node],
                    " neighbours; the limit is 2^32 - 2");
  }
  return adjacency;
}

void AddWeights(const Graph& graph, const std::vector<Array>& weights, int type,
                Adjacency& adjacency, const StoredIndexes& stored) {
  if (type < std::ssize(stored) &&
      (stored[type].by_time || stored[type].sums)) {
    AdoptIndex(adjacency, stored[type], type);
    return;
  }
  if (!weights[type]) return;
  IndexWeights(adjacency, weights[type],
               graph.num_edge_types() > 1 ? Join(" of edge type ", type) : "");
}

void OnePerType(const char* name, std::vector<Array>& arrays, int count) {
  GRAPH_CHECK_ARG(arrays.empty() || std::ssize(arrays) == count, name, " has ",
                  arrays.size(), " entries; give one for each of the ", count,
                  " types");
  arrays.resize(count);
}

}  // namespace graph::detail
