// The hops of the parallel driver. Scratch is sized to upper bounds and the
// counts stay on the device, so one wait reads them all back at the end. Only a
// hop without a useful bound waits for its own counts.
#pragma once

#include <optional>

#include "sampling/parallel/pick.h"

namespace graph::detail {

template <typename Executor>
class ParallelExpansion {
 public:
  ParallelExpansion(StreamContext& ctx, const Plan& plan,
                    const Request& request)
      : ctx_(ctx),
        plan_(plan),
        request_(request),
        cells_(ctx, "counts",
               1 + plan.num_node_types() +
                   (2 * plan.num_hops() + 1) * plan.num_edge_types()),
        nodes_(plan.num_node_types()),
        pieces_(plan.num_edge_types()) {
    FillBytes(ctx, cells_.span(), 0);
  }

  Subgraph Run() {
    AddSeeds();
    for (int hop = 0; hop < plan_.num_hops(); ++hop) Expand(hop);
    Subgraph result;
    result.nodes.resize(plan_.num_node_types());
    result.edges.resize(plan_.num_edge_types());
    if (plan_.options.subgraph == SubgraphKind::kInduced) {
      Induce(result);
    } else {
      ReadCounts();
      for (int type = 0; type < plan_.num_edge_types(); ++type) {
        WriteEdges(type, result.edges[type]);
      }
    }
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      WriteNodes(type, result.nodes[type]);
    }
    return result;
  }

  // nvcc allows kernels only in public members, so the steps are public too.

  void WriteEdges(int type, Subgraph::Edges& edges) {
    int64_t total = 0;
    for (const Piece& piece : pieces_[type]) {
      total += edges.per_hop.emplace_back(Known(piece.count));
    }
    CheckBatchSize(total);
    const EdgeColumns all = NewEdges(ctx_, plan_, total, edges);
    int64_t done = 0;
    for (const Piece& piece : pieces_[type]) {
      const EdgeColumns from = piece.edges.columns();
      const EdgeColumns to = all.subspan(done, Known(piece.count));
      done += to.ids.size();
      Executor::ForEach(ctx_, "write edges", to.ids.size(),
                        [=] GRAPH_KERNEL(int64_t i) {
                          to.neighbors[i] = from.neighbors[i];
                          to.rows[i] = from.rows[i];
                          to.ids[i] = from.ids[i];
                        });
    }
  }

  void WriteNodes(int type, Subgraph::Nodes& out) {
    int64_t total = 0;
    for (const Cell size : nodes_[type].sizes) {
      out.per_hop.push_back(Known(size) - total);
      total = Known(size);
    }
    NewNodes(ctx_, plan_, total, out);
    const auto codes = nodes_[type].set.codes.span();
    const auto ids = View(out.ids);
    const auto roots = View(out.roots);
    const NodeCodec codec(plan_, type);
    Executor::ForEach(ctx_, "write nodes", total, [=] GRAPH_KERNEL(int64_t i) {
      ids[i] = codec.Node(codes[i]);
      if (!roots.empty()) roots[i] = codec.Root(codes[i]);
    });
  }

 private:
  // A hop whose picks could exceed this counts them before it allocates.
  static constexpr int64_t kMostUncounted = int64_t{1} << 24;

  struct Nodes {
    ParallelNodeSet<Executor> set;
    ParallelFrontier frontier;
    std::vector<Cell> sizes;  // After the seeds, and after each hop.
  };
  struct Piece {
    EdgeScratch edges;
    Cell count;
  };
  // The capacities that the last batch needed. Starting from them saves
  // growing the tables at each hop.
  struct Capacities {
    std::vector<int64_t> by_type;
  };
  using Picks = std::optional<ParallelPicks<Executor>>;

  Cell Zero() const { return cells_.span().data(); }
  Cell NewCell() { return cells_.span().subspan(++last_cell_, 1).data(); }
  void ReadCounts() { counts_ = Download(ctx_, cells_.span()); }
  int64_t Known(Cell cell) const { return counts_[cell - Zero()]; }

  int64_t& CapacityOf(int type) {
    auto& capacities = ctx_.state<Capacities>().by_type;
    capacities.resize(plan_.num_node_types());
    return capacities[type];
  }

  void AddSeeds() {
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      const auto seeds = View(request_.codes[type]);
      Nodes& nodes = nodes_[type];
      nodes.set.size = NewCell();
      nodes.set.Reserve(ctx_, std::max(seeds.size(), CapacityOf(type)));
      nodes.set.Enter(ctx_, seeds, nullptr);
      nodes.set.bound = CapacityOf(type) = seeds.size();
      nodes.frontier = {Zero(), nodes.set.size, seeds.size()};
      nodes.sizes.push_back(nodes.set.size);
    }
  }

  void Expand(int hop) {
    std::vector<Picks> picks;
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      picks.push_back(Count(hop, type));
    }
    const std::vector<int64_t> bounds = BoundsOf(picks);
    std::vector<int64_t> added(plan_.num_node_types());
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      CheckBatchSize(bounds[type]);
      added[plan_.edges[type].neighbor_type] += bounds[type];
    }
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      Grow(type, added[type]);
    }
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      pieces_[type].push_back(bounds[type] > 0
                                  ? Pick(type, *picks[type], bounds[type])
                                  : Piece{{}, Zero()});
    }
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      Nodes& nodes = nodes_[type];
      nodes.frontier =
          plan_.options.blocks
              ? ParallelFrontier{Zero(), nodes.set.size, nodes.set.bound}
              : ParallelFrontier{nodes.frontier.end, nodes.set.size,
                                 std::min(added[type], nodes.set.bound)};
      nodes.sizes.push_back(nodes.set.size);
    }
  }

  Picks Count(int hop, int type) {
    const Nodes& nodes = nodes_[plan_.edges[type].row_type];
    ParallelPicks<Executor> picks{HopView(plan_, request_, hop, type),
                                  nodes.frontier};
    if (picks.view.fanout() == 0 || nodes.frontier.bound == 0 ||
        plan_.graph.num_edges(type) == 0) {
      return std::nullopt;
    }
    picks.Count(ctx_, nodes.set.codes.span());
    return picks;
  }

  // The most picks that each edge type can make in this hop.
  std::vector<int64_t> BoundsOf(const std::vector<Picks>& picks) {
    std::vector<int64_t> bounds;
    int64_t total = 0;
    for (const Picks& some : picks) {
      const int64_t fanout = some ? some->view.fanout() : 0;
      bounds.push_back(some ? fanout * some->frontier.bound : 0);
      total +=
          fanout < 0 ? kMostUncounted : std::min(bounds.back(), kMostUncounted);
    }
    if (total < kMostUncounted) return bounds;
    const Scratch<int64_t> exact(ctx_, "counts", std::ssize(picks));
    FillBytes(ctx_, exact.span(), 0);
    for (int64_t type = 0; type < exact.size(); ++type) {
      if (!picks[type]) continue;
      CopyItems(ctx_, picks[type]->total(), exact.span().subspan(type, 1));
    }
    return Download(ctx_, exact.span());
  }

  void Grow(int type, int64_t added) {
    ParallelNodeSet<Executor>& set = nodes_[type].set;
    // Only repeated seeds can take a batch past the nodes that there are.
    const int64_t trees = plan_.options.disjoint ? request_.num_roots : 1;
    const int64_t bound =
        std::min(set.bound + added, trees * plan_.graph.num_nodes(type) +
                                        request_.codes[type].rows());
    CheckBatchSize(bound);
    set.Reserve(ctx_, bound);
    set.bound = CapacityOf(type) = bound;
  }

  Piece Pick(int type, const ParallelPicks<Executor>& picks, int64_t bound) {
    const auto codes = nodes_[plan_.edges[type].row_type].set.codes.span();
    ParallelNodeSet<Executor>& set =
        nodes_[plan_.edges[type].neighbor_type].set;
    Piece piece{EdgeScratch(ctx_, bound), NewCell()};
    const EdgeColumns out = piece.edges.columns();
    const Scratch<int64_t> slots(ctx_, "table slots", bound);
    picks.view.WithRule([&](auto rule) {
      picks.Pick(ctx_, rule, codes, set.table(), set.size, out, slots.span(),
                 piece.count);
    });
    set.Relabel(ctx_, slots.span(), piece.count, out.neighbors, NewCell());
    return piece;
  }

  void Induce(Subgraph& result) {
    std::vector<InducedEdges<Executor>> induced;
    std::vector<Scratch<int64_t>> starts;
    std::vector<Cell> counts;
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      const auto& rows = nodes_[plan_.edges[type].row_type].set;
      induced.push_back({HopView(plan_, request_, -1, type),
                         rows.codes.span().subspan(0, rows.bound), rows.size,
                         nodes_[plan_.edges[type].neighbor_type].set.table()});
      starts.push_back(
          induced.back().Count(ctx_, counts.emplace_back(NewCell())));
    }
    ReadCounts();
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      CheckBatchSize(Known(counts[type]));
      induced[type].Write(
          ctx_, starts[type].span(),
          NewEdges(ctx_, plan_, Known(counts[type]), result.edges[type]));
    }
  }

  StreamContext& ctx_;
  const Plan& plan_;
  const Request& request_;
  Scratch<int64_t> cells_;  // The first stays zero.
  int64_t last_cell_ = 0;
  std::vector<int64_t> counts_;  // The host's copy of the cells.
  std::vector<Nodes> nodes_;
  std::vector<std::vector<Piece>> pieces_;  // By edge type, then hop.
};

}  // namespace graph::detail
