// The hops of a batch on a GPU: four launches each. Only a hop without a useful
// bound waits, to count its picks.
#pragma once

#include <algorithm>
#include <optional>

#include "sampling/parallel/induce.h"
#include "sampling/parallel/pick.h"
#include "sampling/parallel/result.h"
#include "sampling/rules/registry.h"

namespace graph::detail {

/// Copies what a column holds so far to a larger one.
struct CopyColumn {
  Span<const int64_t> from;
  Span<int64_t> to;
  const int64_t* count;

  GRAPH_KERNEL void operator()(int64_t i) const {
    if (i < *count) to[i] = from[i];
  }
};

template <typename Executor>
class ParallelHops final : public HopDriver {
 public:
  explicit ParallelHops(const BatchJob& job)
      : job_(job),
        ctx_(job.ctx),
        plan_(job.plan),
        memory_(Prepare(job)),
        counts_{{ctx_, View(memory_.zeros).data(),
                 plan_.num_node_types() + (3 * plan_.num_hops() + 1) *
                                              int64_t{plan_.num_edge_types()}},
                {},
                {}},
        types_(plan_.num_edge_types()) {
    const Bounded none{counts_.cells.zero(), 0};
    counts_.nodes.assign(plan_.num_node_types(), {none});
    counts_.edges.assign(plan_.num_edge_types(), {none});
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      const auto seeds = View(job.request.codes[type]);
      ReserveNodes(type, seeds.size());
      const Cell count = seeds.empty() ? none.cell : counts_.cells.New();
      Executor::ForEach(ctx_, "enter seeds", seeds.size(),
                        EnterNodes{Table(type), seeds, count, true});
      counts_.nodes[type].push_back({count, seeds.size()});
      frontier_bounds_.push_back(seeds.size());
    }
  }

  void BeginHop(const Hop& hop) override {
    hop_ = hop;
    for (int type = 0; type < plan_.num_edge_types(); ++type) OpenRows(type);
    BoundPicks();
    std::vector<int64_t> arrivals(plan_.num_node_types());
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      ReserveEdges(type, types_[type].bound);
      arrivals[plan_.edges[type].neighbor_type] += types_[type].bound;
    }
    if (!hop.relabelled) return;
    const int64_t trees = plan_.options.disjoint ? job_.request.num_roots : 1;
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      std::vector<Bounded>& totals = counts_.nodes[type];
      // Only repeated seeds can take a batch past the nodes that there are.
      const int64_t most =
          std::min(totals.back().most + arrivals[type],
                   trees * plan_.graph.num_nodes(type) + totals[1].most);
      ReserveNodes(type, most);
      totals.push_back({totals.back().cell, most});
      frontier_bounds_[type] =
          plan_.options.blocks ? most : std::min(arrivals[type], most);
    }
  }

  bool Pick(int edge_type) override {
    EdgeType& edges = types_[edge_type];
    const int64_t bound = std::exchange(edges.bound, 0);
    if (bound == 0) return false;
    const int node_type = plan_.edges[edge_type].neighbor_type;
    const DriverMemory::Edges& columns = memory_.edges[edge_type];
    Cell& end = counts_.edges[edge_type].back().cell;
    const Cell begin = std::exchange(end, counts_.cells.New());
    places_ =
        Scratch<uint32_t>(ctx_, "table places", hop_.relabelled ? bound : 0);
    const PickTarget out{
        begin,
        end,
        View(columns.rows),
        View(columns.ids),
        job_.output.outermost ? View(columns.sources) : Span<int64_t>(),
        Table(node_type),
        counts_.nodes[node_type].back().cell,
        places_.span()};
    bids_ = {out.table, out.known, out.places,
             begin,     end,       View(columns.neighbors)};
    FrontierRows& rows = edges.rows.value();
    rows.codes =
        Table(plan_.edges[edge_type].row_type).codes;  // It may have grown.
    WithRule(rows.view.rule(), rows.view.rule_options(),
             [&](auto rule) { MakePicksBy(rule, rows, out, bound); });
    return true;
  }

  void Relabel(int edge_type) override {
    const int64_t bound = bids_.places.size();
    const Sums ranks = NewSums(bound + 1);
    Cell& grown =
        counts_.nodes[plan_.edges[edge_type].neighbor_type].back().cell;
    grown = counts_.cells.New();
    Executor::Scan(ctx_, "flag winners", ranks.view, FlagWinners{bids_});
    Executor::ForEach(ctx_, "write local ids", bound,
                      WriteLocalIds{bids_, ranks.view, grown});
  }

  void EndHop() override { std::ranges::fill(types_, EdgeType{}); }

  Sampled WritePicks() override {
    return Write(LayOutPicks(job_, memory_, counts_));
  }

  Sampled WriteInduced() override {
    std::vector<Scratch<int64_t>> starts;
    std::vector<InducedRows> induced;
    std::vector<Cell> sizes;
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      const Adjacency& adjacency = plan_.edges[type];
      const Bounded rows = counts_.nodes[adjacency.row_type].back();
      const auto offsets =
          starts.emplace_back(ctx_, "row starts", rows.most + 1).span();
      induced.push_back({job_.View(-1, type), Table(adjacency.row_type).codes,
                         rows.cell, Table(adjacency.neighbor_type), offsets});
      Executor::template ForEachTeam<Warp>(
          ctx_, "count induced", offsets.size(), CountInduced{induced.back()});
      Executor::ExclusiveSum(ctx_, offsets);
      CopyItems(ctx_, offsets.subspan(rows.most, 1),
                {sizes.emplace_back(counts_.cells.New()), 1});
    }
    counts_.cells.Read();
    ParallelResult result = LayOutNodes(job_, memory_, counts_);
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      const EdgeColumns out =
          NewEdges(ctx_, plan_, counts_.cells[sizes[type]],
                   result.sampled.subgraph.edges.emplace_back());
      Executor::template ForEachTeam<Warp>(
          ctx_, "write induced", starts[type].size() - 1,
          WriteInducedEdges{induced[type], out});
    }
    return Write(std::move(result));
  }

 private:
  // A hop whose picks could exceed this counts them before it allocates.
  static constexpr int64_t kMostUncounted = int64_t{1} << 24;

  struct Sums {
    Scratch<int64_t> memory;
    PrefixSums view;
  };
  struct EdgeType {
    std::optional<FrontierRows> rows;
    Scratch<Row> row_memory;
    Scratch<int64_t> start_memory;
    int64_t bound = 0;  // Of the picks that are still to be made.
  };

  static DriverMemory& Prepare(const BatchJob& job) {
    auto& memory = job.ctx.state<DriverMemory>();
    if (memory.dirty) {
      job.ctx.Wait();
      memory = {};
    }
    memory.dirty = true;
    if (!memory.zeros) {
      memory.zeros = NewIds(job.ctx, "zeros", 2, Use::kState);
      FillBytes(job.ctx, View(memory.zeros), 0);
    }
    memory.nodes.resize(job.plan.num_node_types());
    memory.edges.resize(job.plan.num_edge_types());
    return memory;
  }

  NodeTable Table(int node_type) const {
    return memory_.nodes[node_type].table();
  }

  Sums NewSums(int64_t count) {
    const int64_t tiles = PrefixSums::TilesFor(count);
    const Scratch<int64_t> memory(ctx_, "sums", count + tiles);
    return {
        memory,
        {memory.span().subspan(0, count), memory.span().subspan(count, tiles),
         View<uint64_t>(memory_.zeros).data() + 1}};
  }

  // Returns the old array, which stays alive for the kernels that read it.
  Array Replace(Array& array, const char* name, DType dtype, int64_t count) {
    Array old =
        std::exchange(array, NewArray(ctx_, name, {dtype, count}, Use::kState));
    ctx_.Keep(old.buffer());
    return old;
  }

  static int64_t WithHeadroom(int64_t count) {
    return std::min(count + count / 8 + 1, kMostPerBatch);
  }

  void ReserveNodes(int type, int64_t most) {
    DriverMemory::Nodes& nodes = memory_.nodes[type];
    if (nodes.codes && most <= nodes.codes.rows()) return;
    CheckBatchSize(most);
    const int64_t capacity = WithHeadroom(most);
    const Array old =
        Replace(nodes.codes, "node list", DType::kInt64, capacity);
    Replace(nodes.places, "node places", DType::kInt32, capacity);
    Replace(nodes.entries, "relabel table", DType::kInt64,
            2 * (capacity + capacity / 2 + 1));
    FillBytes(ctx_, View(nodes.entries), 0xFF);
    const Bounded count = counts_.nodes[type].back();
    Executor::ForEach(ctx_, "enter nodes", count.most,
                      EnterNodes{Table(type), View(old), count.cell, false});
  }

  void ReserveEdges(int type, int64_t more) {
    const Bounded count = counts_.edges[type].back();
    CheckBatchSize(count.most + more);
    counts_.edges[type].push_back({count.cell, count.most + more});
    DriverMemory::Edges& edges = memory_.edges[type];
    for (Array* column :
         {&edges.neighbors, &edges.rows, &edges.ids, &edges.sources}) {
      const bool wanted = column == &edges.sources
                              ? job_.output.outermost
                              : column == &edges.rows || hop_.relabelled;
      if (!wanted || (*column && count.most + more <= column->rows())) continue;
      const Array old = Replace(*column, "picks", DType::kInt64,
                                WithHeadroom(count.most + more));
      Executor::ForEach(ctx_, "copy picks", count.most,
                        CopyColumn{View(old), View(*column), count.cell});
    }
  }

  void OpenRows(int type) {
    const HopView view = job_.View(hop_.index, type);
    const int row_type = plan_.edges[type].row_type;
    const int64_t bound = frontier_bounds_[row_type];
    if (view.fanout() == 0 || bound == 0 || plan_.graph.num_edges(type) == 0)
      return;
    const std::vector<Bounded>& totals = counts_.nodes[row_type];
    const Sums starts = NewSums(bound + 1);
    EdgeType& edges = types_[type];
    edges.start_memory = starts.memory;
    edges.row_memory = Scratch<Row>(ctx_, "rows", bound);
    edges.rows = {view,
                  Table(row_type).codes,
                  totals[plan_.options.blocks ? 0 : hop_.index].cell,
                  totals.back().cell,
                  edges.row_memory.span(),
                  starts.view};
    Executor::Scan(ctx_, "count picks", starts.view, CountPicks{*edges.rows});
  }

  void BoundPicks() {
    int64_t total = 0;
    for (EdgeType& edges : types_) {
      if (!edges.rows) continue;
      edges.bound = edges.rows->view.fanout() * edges.rows->rows.size();
      total += edges.bound < 0 ? kMostUncounted
                               : std::min(edges.bound, kMostUncounted);
    }
    counted_ = total >= kMostUncounted;
    if (!counted_) return;
    std::vector<Cell> counts;
    for (const EdgeType& edges : types_) {
      counts.push_back(edges.rows ? counts_.cells.New() : counts_.cells.zero());
      if (!edges.rows) continue;
      Executor::ForEach(ctx_, "total picks", 1,
                        CopyNumPicks{*edges.rows, counts.back()});
    }
    counts_.cells.Read();
    for (size_t type = 0; type < types_.size(); ++type) {
      types_[type].bound = counts_.cells[counts[type]];
    }
  }

  template <typename Rule>
  void MakePicksBy(Rule rule, const FrontierRows& rows, const PickTarget& out,
                   int64_t bound) {
    if constexpr (PicksAlone<Rule> || std::is_same_v<Rule, FilledRows>) {
      const auto each =
          static_cast<uint32_t>(counted_ ? 0 : rows.view.fanout());
      Executor::ForEach(ctx_, "make picks", bound,
                        MakePicks<Rule>{rows, rule, out, each});
    } else {
      const Scratch<uint32_t> offsets(ctx_, "offsets", bound);
      Executor::template ForEachTeam<typename Rule::Team>(
          ctx_, "fill rows", rows.rows.size(),
          FillRows<Rule>{rows, rule, offsets.span()});
      MakePicksBy(FilledRows{offsets.span()}, rows, out, bound);
    }
  }

  Sampled Write(ParallelResult result) {
    for (const WriteBatch& launch : result.launches) {
      Executor::ForEach(ctx_, "write batch",
                        std::max({launch.nodes.calls, launch.edges.calls,
                                  launch.offsets.calls}),
                        launch);
    }
    memory_.dirty = false;
    return std::move(result.sampled);
  }

  const BatchJob job_;
  StreamContext& ctx_;
  const Plan& plan_;
  DriverMemory& memory_;
  BatchCounts counts_;
  std::vector<int64_t> frontier_bounds_;  // By node type.

  // Of the present hop.
  Hop hop_{};
  std::vector<EdgeType> types_;
  bool counted_ = false;
  Scratch<uint32_t> places_;
  Bids bids_{};
};

}  // namespace graph::detail
