#include "sampling/shard/shard.h"

#include "array/kernels.h"
#include "sampling/graph_part.h"
#include "sampling/key.h"

namespace graph::detail {
namespace {

void RequireSound(bool sound, const char* problem) {
  GRAPH_CHECK_ARG(sound, "the shard is damaged: ", problem,
                  "; copy it, or partition again");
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
  RequireSound(rank_ >= 0 && rank_ < num_ranks_ && bits_ < 31, "its rank");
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
    RequireSound(
        !csr.edge_ids &&
            ids.rows() == (some.first_ids ? csr.num_rows : csr.indices.rows()),
        "its edge ids do not match its edges");
    totals.push_back(some.total);
  }
  return GraphPart::Adopt(std::move(num_nodes), relations, totals);
}

int64_t Shard::CountOwn(const Array& places) const {
  CheckIdVector(StreamContext(), "places", places);
  const Ids packed(places);
  int64_t count = 0;
  int64_t last_row = -1;
  for (int64_t node = 0; node < packed.size(); ++node) {
    const auto [owner, row] = Unpack(packed[node]);
    RequireSound(owner < num_ranks_ && row >= 0, "a node has no owner");
    count += owner == rank_;
    last_row = std::max(last_row, owner == rank_ ? row : -1);
  }
  RequireSound(last_row + 1 == count, "its nodes do not match its rows");
  return count;
}

int64_t Shard::OwnRow(int64_t packed) const {
  const Place place = Unpack(packed);
  RequireSound(place.owner == rank_, "the ranks differ on a node's owner");
  return place.row;
}

}  // namespace graph::detail
