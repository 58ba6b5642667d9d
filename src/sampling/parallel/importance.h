// Hops whose edges lead from the nodes that a node's walks visit most, to that
// node. A metapath returns to its node type, so each type grows on its own. A
// hop waits once, for its numbers of edges and nodes.
#pragma once

#include <algorithm>
#include <vector>

#include "runtime/host_memory.h"
#include "sampling/hop_loop.h"
#include "sampling/importance.h"
#include "sampling/parallel/relabel.h"

namespace graph::detail {

/// One hop's edges, on scratch memory as long as their upper bound.
struct RankedEdges {
  Scratch<int64_t> neighbors, rows, visits;
  Scratch<float> weights;
  int64_t count = 0;
};

/// Closes the gaps between the rankings, and bids for their nodes.
struct ListRanked {
  Rankings ranked;  ///< Its sizes have become running sums.
  int64_t first_row, known;
  NodeTable table;
  Span<uint32_t> places;
  Span<int64_t> rows, visits;
  Span<float> weights;

  GRAPH_KERNEL void operator()(int64_t i) const {
    const int64_t first = ranked.sizes[i];
    const int64_t size = ranked.sizes[i + 1] - first;
    const auto counts = ranked.visits.subspan(i * ranked.top, size);
    int64_t total = 0;
    for (const int64_t count : counts) total += count;
    for (int64_t rank = 0; rank < size; ++rank) {
      const int64_t edge = first + rank;
      rows[edge] = first_row + i;
      visits[edge] = counts[rank];
      // One division of exact numbers, which every device rounds alike.
      weights[edge] =
          static_cast<float>(counts[rank]) / static_cast<float>(total);
      places[edge] =
          table.Bid(ranked.nodes[i * ranked.top + rank], known + edge);
    }
  }
};

/// RankVisits, on some kind of device.
using VisitRanker = void (*)(StreamContext&, const VisitRule&, Span<const Rows>,
                             Key, Span<const int64_t>, const Rankings&);

/// The hops of one node type.
template <typename Executor>
class ImportanceHops {
 public:
  ImportanceHops(const BatchJob& job, int node_type,
                 const ImportancePlan::Path& path, VisitRanker rank)
      : job_(job),
        ctx_(job.ctx),
        node_type_(node_type),
        rule_(path.rule),
        rank_(rank),
        nodes_(View(job.request.codes[node_type])),
        per_hop_{nodes_.size()} {
    for (const int type : path.edge_types) {
      path_.push_back(job.plan.edges[type].rows());
      path_.back().excluded = View(job.request.excluded[type]);
    }
  }

  void Step(int64_t fanout) {
    const int64_t known = nodes_.size();
    const int64_t first =
        job_.plan.options.blocks ? 0 : known - per_hop_.back();
    const int64_t top =
        std::min({fanout == kAllNeighbors ? INT64_MAX : fanout,
                  rule_.most_visits(), job_.plan.graph.num_nodes(node_type_)});
    hops_.push_back(first < known && top > 0 && !path_.empty()
                        ? Expand(first, top)
                        : RankedEdges{});
    per_hop_.push_back(nodes_.size() - known);
    ctx_.EndStage("rank and relabel");
  }

  Subgraph::Nodes WriteNodes() const {
    Subgraph::Nodes nodes{
        NewIds(ctx_, "node ids", nodes_.size()), {}, per_hop_};
    CopyItems(ctx_, nodes_, View(nodes.ids));
    return nodes;
  }

  Subgraph::Edges WriteEdges() const {
    Subgraph::Edges edges;
    int64_t total = 0;
    for (const RankedEdges& hop : hops_) {
      edges.per_hop.push_back(hop.count);
      total += hop.count;
    }
    CheckBatchSize(total);
    edges.index = NewArray(ctx_, "edge index", {DType::kInt64, 2, total});
    edges.visits = NewIds(ctx_, "visits", total);
    edges.weights = NewArray(ctx_, "weights", {DType::kFloat32, total});
    int64_t at = 0;
    for (const RankedEdges& hop : hops_) {
      if (hop.count == 0) continue;
      const auto append = [&](const auto& from, auto to) {
        CopyItems(ctx_, from.span().subspan(0, hop.count),
                  to.subspan(at, hop.count));
      };
      append(hop.neighbors, View(edges.index.Row(0)));
      append(hop.rows, View(edges.index.Row(1)));
      append(hop.visits, View(edges.visits));
      append(hop.weights, View<float>(edges.weights));
      at += hop.count;
    }
    return edges;
  }

 private:
  // The counts that follow the rankings' sizes.
  enum : int64_t { kEdges, kNodes, kKnown, kZero, kTilesFinished, kNumCounts };

  // Ranks the visits of the nodes from `first` on, and adds those that are new.
  RankedEdges Expand(int64_t first, int64_t top) {
    constexpr double kBytesPerEdge = 128;
    const int64_t rows = nodes_.size() - first;
    const int64_t bound = rows * top;
    CheckBatchSize(bound);
    if (ctx_.device().is_cpu()) {
      RequireHostMemory(kBytesPerEdge * static_cast<double>(bound),
                        "the batch");
    }
    const Scratch<int64_t> nodes(ctx_, "ranked nodes", bound);
    const Scratch<int64_t> visits(ctx_, "ranked visits", bound);
    const Scratch<int64_t> sizes(ctx_, "counts", rows + kNumCounts);
    const auto counts = sizes.span().subspan(rows, kNumCounts);
    FillBytes(ctx_, counts, 0);
    const Rankings ranked{top, nodes.span(), visits.span(),
                          sizes.span().subspan(0, rows + 1)};
    const Key key = Key(job_.request.key, Purpose::kWalks)
                        .With(hops_.size())
                        .With(node_type_);
    rank_(ctx_, rule_, SpanOf(path_), key, nodes_.subspan(first, rows), ranked);
    Executor::ExclusiveSum(ctx_, ranked.sizes);
    return Relabel(first, ranked, counts);
  }

  RankedEdges Relabel(int64_t first, const Rankings& ranked,
                      Span<int64_t> counts) {
    const auto cell = [&](int64_t at) { return counts.subspan(at, 1).data(); };
    const int64_t known = nodes_.size();
    const int64_t bound = ranked.nodes.size();
    const int64_t most =
        known + std::min(bound, job_.plan.graph.num_nodes(node_type_));
    CheckBatchSize(most);
    const Scratch<NodeTable::Entry> entries(ctx_, "relabel table", 2 * most);
    const Scratch<int64_t> list(ctx_, "node list", most);
    const Scratch<uint32_t> node_places(ctx_, "node places", most);
    const NodeTable table{entries.span(), list.span(), node_places.span()};
    FillBytes(ctx_, table.entries, 0xFF);
    Executor::ForEach(ctx_, "enter nodes", known,
                      EnterNodes{table, nodes_, cell(kKnown), true});

    RankedEdges edges{{ctx_, "neighbours", bound},
                      {ctx_, "rows", bound},
                      {ctx_, "visits", bound},
                      {ctx_, "weights", bound}};
    const Scratch<uint32_t> places(ctx_, "table places", bound);
    Executor::ForEach(ctx_, "list ranked", known - first,
                      ListRanked{ranked, first, known, table, places.span(),
                                 edges.rows.span(), edges.visits.span(),
                                 edges.weights.span()});
    const Bids bids{table,       cell(kKnown), places.span(),
                    cell(kZero), cell(kEdges), edges.neighbors.span()};
    const Scratch<int64_t> sums(ctx_, "sums", bound + 1);
    const Scratch<int64_t> tiles(ctx_, "sums", PrefixSums::TilesFor(bound + 1));
    const PrefixSums ranks{sums.span(), tiles.span(),
                           reinterpret_cast<uint64_t*>(cell(kTilesFinished))};
    Executor::Scan(ctx_, "flag winners", ranks, FlagWinners{bids});
    Executor::ForEach(ctx_, "write local ids", bound,
                      WriteLocalIds{bids, ranks, cell(kNodes)});

    const std::vector<int64_t> found = Download(ctx_, counts);
    edges.count = found[kEdges];
    list_ = list;
    nodes_ = list.span().subspan(0, found[kNodes]);
    return edges;
  }

  const BatchJob& job_;
  StreamContext& ctx_;
  int node_type_;
  VisitRule rule_;
  VisitRanker rank_;
  std::vector<Rows> path_;

  Scratch<int64_t> list_;
  Span<const int64_t> nodes_;  // The seeds, or the start of `list_`.
  std::vector<int64_t> per_hop_;
  std::vector<RankedEdges> hops_;
};

template <typename Executor>
Subgraph RunImportance(const BatchJob& job, const ImportancePlan& importance,
                       VisitRanker rank) {
  Subgraph subgraph;
  subgraph.edges.resize(job.plan.num_edge_types());
  for (int type = 0; type < job.plan.num_node_types(); ++type) {
    const ImportancePlan::Path& path = importance.paths[type];
    ImportanceHops<Executor> hops(job, type, path, rank);
    for (const int64_t fanout : importance.fanouts) hops.Step(fanout);
    subgraph.nodes.push_back(hops.WriteNodes());
    if (path.edge_types.empty()) continue;
    subgraph.edges[path.edge_types[0]] = hops.WriteEdges();
  }
  return subgraph;
}

}  // namespace graph::detail
