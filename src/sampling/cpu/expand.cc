// Each hop first counts its picks, so that the last and largest one can write
// straight into the result. It then picks, reads and relabels in chunks that
// stay in the cache.
#include "sampling/cpu/expand.h"

#include "array/cpu/paged.h"
#include "runtime/host_memory.h"
#include "sampling/cpu/pick.h"
#include "sampling/cpu/plain_rows.h"
#include "sampling/cpu/visited_nodes.h"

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
  HopView view;
  Scratch<Row> rows = {};
  Scratch<PlainRow> plain_rows = {};  // In place of `rows`.
  int64_t num_picks = 0;
};

void CopyColumns(StreamContext& ctx, const EdgeColumns& from,
                 const EdgeColumns& to) {
  CopyItems(ctx, from.neighbors, to.neighbors);
  CopyItems(ctx, from.rows, to.rows);
  CopyItems(ctx, from.ids, to.ids);
}

class CpuExpansion {
 public:
  CpuExpansion(StreamContext& ctx, const Plan& plan, const Request& request)
      : ctx_(ctx),
        plan_(plan),
        request_(request),
        state_(ctx.state<CpuState>()),
        visited_(ctx, plan, request, state_.sets),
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
        NewEdges(ctx_, plan_, 0, result_.edges[type]);
    }
    result_.nodes = std::move(visited_).Finish();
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
    if (last) visited_.ExpectOnly(arrivals);
    ctx_.EndStage("count picks");
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      const int64_t count = counted[type].num_picks;
      Pick(type, counted[type],
           last ? JoinHops(ctx_, plan_, earlier_[type], count,
                           result_.edges[type])
                : earlier_[type].emplace_back(ctx_, count).columns());
      result_.edges[type].per_hop.push_back(count);
      ctx_.EndStage("pick and relabel");
    }
    visited_.Advance();
  }

  Counted Count(int hop, int type) {
    Counted counted{HopView(plan_, request_, hop, type)};
    const auto frontier = visited_.frontier(plan_.edges[type].row_type);
    if (counted.view.fanout() == 0 || frontier.empty()) return counted;
    if (!plan_.options.disjoint) {  // Otherwise the codes are not node ids.
      ReadAhead(plan_.edges[type].csr.indptr, frontier, 2);
    }
    if (HasPlainRows(counted.view)) {
      counted.plain_rows = Scratch<PlainRow>(ctx_, "rows", frontier.size());
      counted.num_picks =
          OpenPlainRows(counted.view, frontier, counted.plain_rows.span());
    } else {
      counted.rows = Scratch<Row>(ctx_, "rows", frontier.size());
      counted.num_picks = OpenRows(counted.view, frontier, counted.rows.span());
    }
    CheckBatchSize(counted.num_picks);
    return counted;
  }

  void Pick(int type, const Counted& counted, EdgeColumns out) {
    const Adjacency& adjacency = plan_.edges[type];
    const int64_t first_local = visited_.first_of_frontier(adjacency.row_type);
    const HopView& view = counted.view;
    const bool plain = HasPlainRows(view);
    view.WithRule([&](auto rule) {
      for (int64_t row = 0; !out.ids.empty();) {
        const auto frontier = visited_.frontier(adjacency.row_type);
        const auto [next, made] =
            plain ? PickPlainRows(view, frontier, first_local,
                                  counted.plain_rows.span(), row, kChunk, out)
                  : PickRows(view, rule, frontier, first_local,
                             counted.rows.span(), row, kChunk, out,
                             state_.offsets);
        const EdgeColumns chunk = out.subspan(0, made);
        ReadAhead(adjacency.csr.indices, chunk.ids);
        ReadAhead(adjacency.csr.edge_ids, chunk.ids);
        if (plain) {
          ReadPlainNeighbors(adjacency.csr, chunk);
        } else {
          ReadNeighbors(view.rows(), first_local, counted.rows.span(), chunk);
        }
        visited_.set(adjacency.neighbor_type).Relabel(ctx_, chunk.neighbors);
        out = out.subspan(made, out.ids.size() - made);
        row = next;
        ctx_.CheckCancelled();
      }
    });
  }

  void Induce(int type) {
    const HopView view(plan_, request_, -1, type);
    const Rows& rows = view.rows();
    const auto codes = visited_.set(plan_.edges[type].row_type).codes();
    const NodeSet& neighbors = visited_.set(plan_.edges[type].neighbor_type);
    EdgeScratch found;
    int64_t count = 0;
    for (int64_t local = 0; local < codes.size(); ++local) {
      const Row row = view.Open(codes[local]);
      if (count + row.count > found.columns().ids.size()) {
        CheckBatchSize(count + row.count);
        EdgeScratch larger(ctx_, 2 * (count + row.count));
        CopyColumns(ctx_, found.columns().subspan(0, count), larger.columns());
        found = std::move(larger);
      }
      const EdgeColumns out = found.columns();
      const int64_t tree = view.TreeOf(codes[local]);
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
    CopyColumns(ctx_, found.columns().subspan(0, count),
                NewEdges(ctx_, plan_, count, result_.edges[type]));
    ctx_.EndStage("induce");
  }

  StreamContext& ctx_;
  const Plan& plan_;
  const Request& request_;
  CpuState& state_;
  VisitedNodes visited_;
  std::vector<std::vector<EdgeScratch>> earlier_;  // By edge type, then hop.
  Subgraph result_;
};

}  // namespace

EdgeColumns JoinHops(StreamContext& ctx, const Plan& plan,
                     const std::vector<EdgeScratch>& hops, int64_t more,
                     Subgraph::Edges& edges) {
  int64_t total = more;
  for (const EdgeScratch& hop : hops) total += hop.columns().ids.size();
  CheckBatchSize(total);
  EdgeColumns rest = NewEdges(ctx, plan, total, edges);
  for (const EdgeScratch& hop : hops) {
    const EdgeColumns from = hop.columns();
    CopyColumns(ctx, from, rest);
    rest = rest.subspan(from.ids.size(), rest.ids.size() - from.ids.size());
  }
  return rest;
}

Subgraph ExpandOnCpu(StreamContext& ctx, const Plan& plan,
                     const Request& request) {
  return CpuExpansion(ctx, plan, request).Run();
}

}  // namespace graph::detail
