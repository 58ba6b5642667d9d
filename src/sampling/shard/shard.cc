#include "sampling/shard/shard.h"

#include <algorithm>
#include <numeric>

#include "array/cpu/paged.h"
#include "array/kernels.h"
#include "runtime/polling.h"
#include "sampling/graph_part.h"
#include "sampling/key.h"

namespace graph::detail {
namespace {

// Answers carry these ids to other ranks, which take them for the graph's.
void CheckEdgeIdsOf(const ShardEdges& edges) {
  StreamContext ctx;
  if (!edges.first_ids) {
    return CheckIds(ctx, "edge ids", edges.ids, edges.total, "edges");
  }
  const auto indptr = View(edges.relation.in_edges.indptr);
  const Ids firsts(edges.first_ids);
  for (int64_t row = 0; row < firsts.size(); ++row) {
    PollAt(row);
    const int64_t most = edges.total - (indptr[row + 1] - indptr[row]);
    GRAPH_CHECK_ARG(firsts[row] >= 0 && firsts[row] <= most, "the ids of row ",
                    row, " start at ", firsts[row], ", but there are ",
                    edges.total, " edges");
  }
}

}  // namespace

Shard::Shard(int rank, int num_ranks, std::vector<Array> places,
             std::vector<ShardEdges> edges)
    : rank_(rank),
      num_ranks_(num_ranks),
      bits_(BitWidth(num_ranks - 1)),
      places_(std::move(places)),
      edges_(std::move(edges)),
      graph_(MakeGraph()) {}

Graph Shard::MakeGraph() {
  GRAPH_CHECK_ARG(rank_ >= 0 && rank_ < num_ranks_ && bits_ < 31, "it is rank ",
                  rank_, " of ", num_ranks_);
  std::vector<int64_t> num_nodes, totals;
  for (const Array& places : places_) {
    num_nodes.push_back(places.rows());
    num_own_.push_back(CountOwn(places));
  }
  std::vector<Relation> relations;
  for (const ShardEdges& some : edges_) {
    Csr& csr = relations.emplace_back(some.relation).in_edges;
    csr.num_rows = num_own_.at(some.relation.dst_type);
    const Array& ids = some.first_ids ? some.first_ids : some.ids;
    CheckIdVector(StreamContext(), "edge ids", ids);
    GRAPH_CHECK_ARG(
        !csr.edge_ids && some.total >= csr.indices.rows() &&
            ids.rows() == (some.first_ids ? csr.num_rows : csr.indices.rows()),
        "its edge ids do not match its edges");
    totals.push_back(some.total);
  }
  return GraphPart::Adopt(
      std::move(num_nodes), relations, totals,
      [edges = edges_](int type) { CheckEdgeIdsOf(edges[type]); });
}

std::vector<Array> Shard::arrays() const {
  std::vector<Array> all = places_;
  for (const ShardEdges& some : edges_) {
    const Csr& csr = some.relation.in_edges;
    all.insert(all.end(), {csr.indptr, csr.indices, some.ids, some.first_ids});
  }
  return all;
}

// The places must name each row of each rank once, as rows are fetched by them.
int64_t Shard::CountOwn(const Array& places) const {
  CheckIdVector(StreamContext(), "places", places);
  const Ids packed(places);
  std::vector<int64_t> starts(num_ranks_ + 1);
  for (int64_t node = 0; node < packed.size(); ++node) {
    const int owner = Unpack(packed[node]).owner;
    GRAPH_CHECK_ARG(owner < num_ranks_, "node ", node, " has no owner");
    ++starts[owner + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<bool> taken(packed.size());
  for (int64_t node = 0; node < packed.size(); ++node) {
    const auto [owner, row] = Unpack(packed[node]);
    GRAPH_CHECK_ARG(row >= 0 && row < starts[owner + 1] - starts[owner] &&
                        !taken[starts[owner] + row],
                    "node ", node, " has no row of its own");
    taken[starts[owner] + row] = true;
  }
  return starts[rank_ + 1] - starts[rank_];
}

void Shard::RefuseOwner() const {
  Fail<std::invalid_argument>(
      "the store ", StoreOf(std::ranges::max(places_, {}, &Array::rows)),
      " or another shard is damaged: the ranks differ on a node's owner; copy "
      "them, or partition again");
}

}  // namespace graph::detail
