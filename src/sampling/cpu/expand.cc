// Each hop first counts its picks, so that the last and largest one can write
// straight into the result. It then picks, reads and relabels in chunks that
// stay in the cache.
#include "sampling/cpu/expand.h"

#include "array/cpu/paged.h"
#include "runtime/host_memory.h"
#include "sampling/cpu/pick.h"
#include "sampling/cpu/plain_rows.h"
#include "sampling/cpu/reached.h"

namespace graph::detail {
namespace {

constexpr int64_t kChunk = 2048;
// A pick's three columns, and its node in the list, the table and the result.
constexpr double kBytesPerPick = 48;

struct CpuState {
  std::vector<std::unique_ptr<NodeSet>> sets;
  std::vector<uint32_t> offsets;
};

// One edge type's share of a hop, counted but not yet picked.
struct Counted {
  Expansion expansion;
  Scratch<Row> rows = {};
  Scratch<PlainRow> plain_rows = {};  // In place of `rows`.
  int64_t num_picks = 0;
};

void CopyColumns(Lane& lane, const EdgeColumns& from, const EdgeColumns& to) {
  CopyItems(lane, from.neighbors, to.neighbors);
  CopyItems(lane, from.rows, to.rows);
  CopyItems(lane, from.ids, to.ids);
}

class CpuExpansion {
 public:
  CpuExpansion(Lane& lane, const Plan& plan, const Request& request)
      : lane_(lane),
        plan_(plan),
        request_(request),
        state_(lane.state<CpuState>()),
        reached_(lane, plan, request, state_.sets),
        earlier_(plan.num_edge_types()) {
    result_.edges.resize(plan.num_edge_types());
  }

  Subgraph Run() {
    const bool induced = plan_.options.subgraph == SubgraphKind::kInduced;
    for (int hop = 0; hop < plan_.num_hops(); ++hop) {
      Expand(hop, !induced && hop + 1 == plan_.num_hops());
    }
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      if (induced) Induce(type);
      if (!result_.edges[type].ids)
        NewEdges(lane_, plan_, 0, result_.edges[type]);
    }
    result_.nodes = std::move(reached_).Finish();
    return std::move(result_);
  }

 private:
  void Expand(int hop, bool last) {
    std::vector<Counted> counted;
    std::vector<int64_t> arrivals(plan_.num_node_types());
    double total = 0;
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      counted.push_back(Count(hop, type));
      arrivals[plan_.edges[type].neighbor_type] += counted.back().num_picks;
      total += static_cast<double>(counted.back().num_picks);
    }
    RequireHostMemory(total * kBytesPerPick, "the batch");
    if (last) reached_.ExpectOnly(arrivals);
    lane_.EndStage("count picks");
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      const int64_t count = counted[type].num_picks;
      Pick(type, counted[type],
           last ? JoinHops(lane_, plan_, earlier_[type], count,
                           result_.edges[type])
                : earlier_[type].emplace_back(lane_, count).columns());
      result_.edges[type].per_hop.push_back(count);
      lane_.EndStage("pick and relabel");
    }
    reached_.Advance();
  }

  Counted Count(int hop, int type) {
    Counted counted{Expansion(plan_, request_, hop, type)};
    const auto frontier = reached_.frontier(plan_.edges[type].row_type);
    if (counted.expansion.fanout() == 0 || frontier.empty()) return counted;
    if (!plan_.options.disjoint) {  // Otherwise the codes are not node ids.
      ReadAhead(plan_.edges[type].csr.indptr, frontier, 2);
    }
    if (HasPlainRows(counted.expansion)) {
      counted.plain_rows = Scratch<PlainRow>(lane_, "rows", frontier.size());
      counted.num_picks =
          OpenPlainRows(counted.expansion, frontier, counted.plain_rows.span());
    } else {
      counted.rows = Scratch<Row>(lane_, "rows", frontier.size());
      counted.num_picks =
          OpenRows(counted.expansion, frontier, counted.rows.span());
    }
    CheckBatchSize(counted.num_picks);
    return counted;
  }

  void Pick(int type, const Counted& counted, EdgeColumns out) {
    const Adjacency& adjacency = plan_.edges[type];
    const int64_t first_local = reached_.first_of_frontier(adjacency.row_type);
    const Expansion& expansion = counted.expansion;
    const bool plain = HasPlainRows(expansion);
    expansion.WithRule([&](auto rule) {
      for (int64_t row = 0; !out.ids.empty();) {
        const auto frontier = reached_.frontier(adjacency.row_type);
        const auto [next, made] =
            plain ? PickPlainRows(expansion, frontier, first_local,
                                  counted.plain_rows.span(), row, kChunk, out)
                  : PickRows(expansion, rule, frontier, first_local,
                             counted.rows.span(), row, kChunk, out,
                             state_.offsets);
        const EdgeColumns chunk = out.subspan(0, made);
        ReadAhead(adjacency.csr.indices, chunk.ids);
        ReadAhead(adjacency.csr.edge_ids, chunk.ids);
        if (plain) {
          ReadPlainNeighbors(adjacency.csr, chunk);
        } else {
          ReadNeighbors(expansion.rows(), first_local, counted.rows.span(),
                        chunk);
        }
        reached_.set(adjacency.neighbor_type).Relabel(lane_, chunk.neighbors);
        out = out.subspan(made, out.ids.size() - made);
        row = next;
        lane_.CheckCancelled();
      }
    });
  }

  void Induce(int type) {
    const Expansion expansion(plan_, request_, -1, type);
    const Rows& rows = expansion.rows();
    const auto codes = reached_.set(plan_.edges[type].row_type).codes();
    const NodeSet& neighbors = reached_.set(plan_.edges[type].neighbor_type);
    EdgeScratch found;
    int64_t count = 0;
    for (int64_t local = 0; local < codes.size(); ++local) {
      const Row row = expansion.Open(codes[local]);
      if (count + row.count > found.columns().ids.size()) {
        CheckBatchSize(count + row.count);
        EdgeScratch larger(lane_, 2 * (count + row.count));
        CopyColumns(lane_, found.columns().subspan(0, count), larger.columns());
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
    CopyColumns(lane_, found.columns().subspan(0, count),
                NewEdges(lane_, plan_, count, result_.edges[type]));
    lane_.EndStage("induce");
  }

  Lane& lane_;
  const Plan& plan_;
  const Request& request_;
  CpuState& state_;
  Reached reached_;
  std::vector<std::vector<EdgeScratch>> earlier_;  // By edge type, then hop.
  Subgraph result_;
};

}  // namespace

EdgeColumns JoinHops(Lane& lane, const Plan& plan,
                     const std::vector<EdgeScratch>& hops, int64_t more,
                     Subgraph::Edges& edges) {
  int64_t total = more;
  for (const EdgeScratch& hop : hops) total += hop.columns().ids.size();
  CheckBatchSize(total);
  EdgeColumns rest = NewEdges(lane, plan, total, edges);
  for (const EdgeScratch& hop : hops) {
    const EdgeColumns from = hop.columns();
    CopyColumns(lane, from, rest);
    rest = rest.subspan(from.ids.size(), rest.ids.size() - from.ids.size());
  }
  return rest;
}

Subgraph ExpandOnCpu(Lane& lane, const Plan& plan, const Request& request) {
  return CpuExpansion(lane, plan, request).Run();
}

}  // namespace graph::detail
