// Each hop first counts its picks, so that the last and largest one can write
// straight into the result. It then picks, reads and relabels in chunks that
// stay in the cache.
#include "sampling/cpu/expand.h"

#include "array/cpu/paged.h"
#include "runtime/host_memory.h"
#include "sampling/cpu/node_set.h"
#include "sampling/cpu/pick.h"

namespace graph::detail {
namespace {

constexpr int64_t kChunk = 1024;
// A pick's three columns, and its node in the list, the table and the result.
constexpr double kBytesPerPick = 48;

struct CpuState {
  std::vector<std::unique_ptr<NodeSet>> sets;
  std::vector<uint32_t> offsets;
};

// One edge type's share of a hop, counted but not yet picked.
struct Counted {
  Expansion expansion;
  Scratch<Row> rows;
  int64_t num_picks = 0;
};

class CpuExpansion {
 public:
  CpuExpansion(Lane& lane, const Plan& plan, const Request& request)
      : lane_(lane),
        plan_(plan),
        request_(request),
        state_(lane.state<CpuState>()),
        frontiers_(plan.num_node_types()),
        earlier_(plan.num_edge_types()) {
    result_.nodes.resize(plan.num_node_types());
    result_.edges.resize(plan.num_edge_types());
  }

  Subgraph Run() {
    AddSeeds();
    const bool induced = plan_.options.subgraph == SubgraphKind::kInduced;
    for (int hop = 0; hop < plan_.num_hops(); ++hop) {
      Expand(hop, !induced && hop + 1 == plan_.num_hops());
    }
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      if (induced) Induce(type);
      if (!result_.edges[type].ids)
        NewEdges(lane_, plan_, 0, result_.edges[type]);
    }
    for (int type = 0; type < plan_.num_node_types(); ++type) WriteNodes(type);
    return std::move(result_);
  }

 private:
  struct Frontier {
    int64_t begin = 0, end = 0;
  };

  NodeSet& set(int type) { return *state_.sets[type]; }

  Span<const int64_t> FrontierOf(int node_type) {
    const auto [begin, end] = frontiers_[node_type];
    return set(node_type).codes().subspan(begin, end - begin);
  }

  void AddSeeds() {
    state_.sets.resize(plan_.num_node_types());
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      const int64_t trees = plan_.options.disjoint ? request_.num_roots : 1;
      NodeSet::Reset(lane_, state_.sets[type],
                     trees * plan_.graph.num_nodes(type));
      set(type).AddSeeds(lane_, View(request_.codes[type]));
    }
    AdvanceFrontiers();
  }

  void AdvanceFrontiers() {
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      Frontier& frontier = frontiers_[type];
      result_.nodes[type].per_hop.push_back(set(type).size() - frontier.end);
      frontier = {plan_.options.blocks ? 0 : frontier.end, set(type).size()};
    }
  }

  void Expand(int hop, bool last) {
    std::vector<Counted> counted;
    double total = 0;
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      counted.push_back(Count(hop, type));
      total += static_cast<double>(counted.back().num_picks);
    }
    RequireHostMemory(total * kBytesPerPick, "the batch");
    lane_.EndStage("count picks");
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      const int64_t count = counted[type].num_picks;
      Pick(type, counted[type],
           last ? FinalColumns(type, count)
                : earlier_[type].emplace_back(lane_, count).columns());
      result_.edges[type].per_hop.push_back(count);
      lane_.EndStage("pick and relabel");
    }
    AdvanceFrontiers();
  }

  Counted Count(int hop, int type) {
    Counted counted{Expansion(plan_, request_, hop, type), {}};
    const auto frontier = FrontierOf(plan_.edges[type].row_type);
    if (counted.expansion.fanout() == 0 || frontier.empty()) return counted;
    if (!plan_.options.disjoint) {  // Otherwise the codes are not node ids.
      ReadAhead(plan_.edges[type].csr.indptr, frontier, 2);
    }
    counted.rows = Scratch<Row>(lane_, "rows", frontier.size());
    counted.num_picks =
        OpenRows(counted.expansion, frontier, counted.rows.span());
    CheckBatchSize(counted.num_picks);
    return counted;
  }

  // Allocates the result, copies the earlier hops in, and returns the rest.
  EdgeColumns FinalColumns(int type, int64_t count) {
    int64_t total = count;
    for (const int64_t earlier : result_.edges[type].per_hop) total += earlier;
    CheckBatchSize(total);
    EdgeColumns rest = NewEdges(lane_, plan_, total, result_.edges[type]);
    for (const EdgeScratch& hop : earlier_[type]) {
      const EdgeColumns from = hop.columns();
      CopyColumns(from, rest);
      rest = rest.subspan(from.ids.size(), rest.ids.size() - from.ids.size());
    }
    return rest;
  }

  void CopyColumns(const EdgeColumns& from, const EdgeColumns& to) {
    CopyItems(lane_, from.neighbors, to.neighbors);
    CopyItems(lane_, from.rows, to.rows);
    CopyItems(lane_, from.ids, to.ids);
  }

  void Pick(int type, const Counted& counted, EdgeColumns out) {
    const Adjacency& adjacency = plan_.edges[type];
    const int64_t first_local = frontiers_[adjacency.row_type].begin;
    counted.expansion.WithRule([&](auto rule) {
      for (int64_t row = 0; !out.ids.empty();) {
        const auto [next, made] = PickRows(
            counted.expansion, rule, FrontierOf(adjacency.row_type),
            first_local, counted.rows.span(), row, kChunk, out, state_.offsets);
        const EdgeColumns chunk = out.subspan(0, made);
        ReadAhead(adjacency.csr.indices, chunk.ids);
        ReadAhead(adjacency.csr.edge_ids, chunk.ids);
        ReadNeighbors(counted.expansion.rows(), first_local,
                      counted.rows.span(), chunk);
        set(adjacency.neighbor_type).Relabel(lane_, chunk.neighbors);
        out = out.subspan(made, out.ids.size() - made);
        row = next;
        lane_.CheckCancelled();
      }
    });
  }

  void Induce(int type) {
    const Expansion expansion(plan_, request_, -1, type);
    const Rows& rows = expansion.rows();
    const auto codes = set(plan_.edges[type].row_type).codes();
    const NodeSet& neighbors = set(plan_.edges[type].neighbor_type);
    EdgeScratch found;
    int64_t count = 0;
    for (int64_t local = 0; local < codes.size(); ++local) {
      const Row row = expansion.Open(codes[local]);
      if (count + row.count > found.columns().ids.size()) {
        CheckBatchSize(count + row.count);
        EdgeScratch larger(lane_, 2 * (count + row.count));
        CopyColumns(found.columns().subspan(0, count), larger.columns());
        found = std::move(larger);
      }
      const EdgeColumns out = found.columns();
      const int64_t tree = expansion.TreeOf(codes[local]);
      rows.ForEachEligible(row, [&](int64_t offset) {
        const int64_t at = rows.Position(row, offset);
        const int64_t neighbor = neighbors.Find(tree + rows.indices[at]);
        if (neighbor < 0) return;
        out.neighbors[count] = neighbor;
        out.rows[count] = local;
        out.ids[count++] = rows.edge_ids.OrPosition(at);
      });
    }
    result_.edges[type].per_hop.clear();
    CopyColumns(found.columns().subspan(0, count),
                NewEdges(lane_, plan_, count, result_.edges[type]));
    lane_.EndStage("induce");
  }

  void WriteNodes(int type) {
    const auto codes = set(type).codes();
    Subgraph::Nodes& nodes = result_.nodes[type];
    NewNodes(lane_, plan_, codes.size(), nodes);
    const auto ids = View(nodes.ids);
    if (!nodes.roots) return CopyItems(lane_, codes, ids);
    const NodeCodec codec(plan_, type);
    const auto roots = View(nodes.roots);
    for (int64_t i = 0; i < codes.size(); ++i) {
      const int64_t code = codes[i];
      roots[i] = codec.Root(code);
      ids[i] = codec.Node(code);
    }
  }

  Lane& lane_;
  const Plan& plan_;
  const Request& request_;
  CpuState& state_;
  std::vector<Frontier> frontiers_;
  std::vector<std::vector<EdgeScratch>> earlier_;  // By edge type, then hop.
  Subgraph result_;
};

}  // namespace

Subgraph ExpandOnCpu(Lane& lane, const Plan& plan, const Request& request) {
  return CpuExpansion(lane, plan, request).Run();
}

}  // namespace graph::detail
