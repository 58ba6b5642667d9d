#include "sampling/cpu/hops.h"

#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/cpu/lone_edges.h"

namespace graph::detail {

CpuHops::CpuHops(const BatchJob& job)
    : job_(job),
      visited_(job.ctx, job.plan, job.request,
               job.ctx.state<std::vector<std::unique_ptr<NodeSet>>>()),
      types_(job.plan.num_edge_types()) {
  for (EdgeType& type : types_) {
    type.subgraph = MakeEdgeWriter(job_);
    if (job.output.outermost) type.outermost = MakeOutermostWriter(job_);
  }
}

std::unique_ptr<Picks> CpuHops::CountPicks(int hop, int edge_type) {
  const Adjacency& adjacency = job_.plan.edges[edge_type];
  const HopView view = job_.View(hop, edge_type);
  const auto frontier = visited_.frontier(adjacency.row_type);
  if (auto picks = PickLoneEdges(job_.ctx, view, adjacency.csr, frontier))
    return picks;
  return std::make_unique<RowPicker>(job_.ctx, view, adjacency.csr, frontier);
}

void CpuHops::BeginHop(const Hop& hop) {
  // A pick's three columns, and its node in the list, the table and the result.
  constexpr double kBytesPerPick = 48;
  const Plan& plan = job_.plan;
  hop_ = hop;
  std::vector<int64_t> arrivals(plan.num_node_types());
  double total = 0;
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    types_[type].picks = CountPicks(hop.index, type);
    arrivals[plan.edges[type].neighbor_type] += types_[type].picks->size();
    total += static_cast<double>(types_[type].picks->size());
  }
  RequireHostMemory(total * kBytesPerPick, "the batch");
  if (hop.last) visited_.ExpectOnly(arrivals);

  // Without blocks, the outermost layer has the edges of every hop.
  const bool copied =
      job_.output.outermost && hop.relabelled && !plan.options.blocks;
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    EdgeType& edges = types_[type];
    const HopSize size{edges.picks->size(),
                       visited_.set(plan.edges[type].row_type).size()};
    edges.writer = (hop.relabelled ? edges.subgraph : edges.outermost).get();
    edges.writer->BeginHop(size, hop.last || !hop.relabelled);
    edges.copy = copied ? edges.outermost.get() : nullptr;
    if (copied) edges.copy->BeginHop(size, false);
  }
  job_.ctx.EndStage("count picks");
}

bool CpuHops::Pick(int edge_type) {
  EdgeType& edges = types_[edge_type];
  const EdgeColumns room = edges.writer->room();
  if (room.neighbors.empty()) {
    edges.picks.reset();
    return false;
  }
  const int row_type = job_.plan.edges[edge_type].row_type;
  const int64_t count = edges.picks->Next(
      visited_.frontier(row_type), visited_.first_of_frontier(row_type), room);
  just_picked_ = room.neighbors.subspan(0, count);
  if (edges.copy != nullptr) {
    CopyColumns(job_.ctx, room.subspan(0, count), edges.copy->room());
    edges.copy->Take(count);
  }
  edges.writer->Take(count);
  return true;
}

void CpuHops::Relabel(int edge_type) {
  NodeSet& set = visited_.set(job_.plan.edges[edge_type].neighbor_type);
  ForEachStretch(
      just_picked_.size(), kLongStretch, [&](int64_t begin, int64_t end) {
        set.Relabel(job_.ctx, just_picked_.subspan(begin, end - begin));
      });
}

void CpuHops::EndHop() {
  if (hop_.relabelled) visited_.Advance();
}

Sampled CpuHops::WritePicks() {
  Sampled sampled{{std::move(visited_).Finish(), {}, {}}};
  for (int type = 0; type < job_.plan.num_edge_types(); ++type) {
    sampled.subgraph.edges.push_back(types_[type].subgraph->Finish());
    if (!job_.output.outermost) continue;
    const Subgraph::Edges edges = types_[type].outermost->Finish();
    const NodeCodec codec(job_.plan, job_.plan.edges[type].neighbor_type);
    if (codec.disjoint()) {
      const auto codes = View(edges.indices);
      ForEachPolled(0, codes.size(),
                    [&](int64_t i) { codes[i] = codec.Node(codes[i]); });
    }
    sampled.outermost.push_back({edges.indptr[0], edges.indices});
    sampled.outermost_sizes.push_back(edges.indices.rows());
  }
  return sampled;
}

Sampled CpuHops::WriteInduced() {
  Sampled sampled{};
  for (int type = 0; type < job_.plan.num_edge_types(); ++type) {
    sampled.subgraph.edges.push_back(Induce(type));
  }
  sampled.subgraph.nodes = std::move(visited_).Finish();
  return sampled;
}

Subgraph::Edges CpuHops::Induce(int edge_type) {
  const HopView view = job_.View(-1, edge_type);
  const Rows& rows = view.rows();
  const auto codes = visited_.set(job_.plan.edges[edge_type].row_type).codes();
  const NodeSet& neighbors =
      visited_.set(job_.plan.edges[edge_type].neighbor_type);
  EdgeScratch found;
  int64_t count = 0;
  for (int64_t local = 0; local < codes.size(); ++local) {
    PollAt(local);
    const Row row = view.Open(codes[local]);
    if (count + row.count > found.columns().ids.size()) {
      CheckBatchSize(count + row.count);
      EdgeScratch larger(job_.ctx, 2 * (count + row.count));
      CopyColumns(job_.ctx, found.columns().subspan(0, count),
                  larger.columns());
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
  Subgraph::Edges edges;
  CopyColumns(job_.ctx, found.columns().subspan(0, count),
              NewEdges(job_.ctx, job_.plan, count, edges));
  job_.ctx.EndStage("induce");
  return edges;
}

}  // namespace graph::detail
