#include "sampling/parallel/result.h"

#include <algorithm>

namespace graph::detail {
namespace {

// A result sized to its bounds holds all that memory for as long as it lives.
bool IsNear(int64_t bound, int64_t most_seen) {
  constexpr int64_t kFew = 4096;
  return most_seen >= 0 && bound <= std::max(kFew, 3 * most_seen);
}

bool BoundsAreNear(const BatchJob& job, const DriverMemory& memory,
                   const BatchCounts& counts) {
  bool near = true;
  for (size_t type = 0; type < counts.nodes.size(); ++type) {
    near &=
        IsNear(counts.nodes[type].back().most, memory.nodes[type].most_seen);
  }
  for (size_t type = 0; type < counts.edges.size(); ++type) {
    near &= IsNear(counts.edges[type][job.hops_kept()].most,
                   memory.edges[type].most_seen);
  }
  return near;
}

std::vector<int64_t> Steps(const Cells& cells,
                           const std::vector<Bounded>& totals, size_t count) {
  std::vector<int64_t> steps;
  for (size_t i = 0; i < count; ++i) {
    steps.push_back(cells[totals[i + 1].cell] - cells[totals[i].cell]);
  }
  return steps;
}

void Cut(Array& array, int64_t count) {
  if (array) array = array.Slice(0, count);
}

void CutNodes(const BatchCounts& counts, DriverMemory& memory,
              Subgraph& subgraph) {
  for (size_t type = 0; type < counts.nodes.size(); ++type) {
    const std::vector<Bounded>& totals = counts.nodes[type];
    const int64_t count = counts.cells[totals.back().cell];
    Subgraph::Nodes& nodes = subgraph.nodes[type];
    nodes.per_hop = Steps(counts.cells, totals, totals.size() - 1);
    Cut(nodes.ids, count);
    Cut(nodes.roots, count);
    memory.nodes[type].most_seen =
        std::max(memory.nodes[type].most_seen, count);
  }
}

// The hops of a subgraph that share an indptr end at each of these.
std::vector<int> LastHops(const Plan& plan, int hops) {
  std::vector<int> last;
  for (int hop = 0; hop < hops; ++hop) {
    if (plan.options.blocks || hop + 1 == hops) last.push_back(hop);
  }
  return last;
}

void CutEdges(const Plan& plan, int hops, const BatchCounts& counts,
              DriverMemory& memory, Subgraph& subgraph) {
  const std::vector<int> last_hops = LastHops(plan, hops);
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    const int64_t count = counts.cells[counts.edges[type][hops].cell];
    Subgraph::Edges& edges = subgraph.edges[type];
    edges.per_hop = Steps(counts.cells, counts.edges[type], hops);
    if (edges.index) {
      edges.index = Array(edges.index.buffer(), {DType::kInt64, 2, count},
                          edges.index.device());
    }
    Cut(edges.indices, count);
    Cut(edges.ids, count);
    for (size_t i = 0; i < edges.indptr.size(); ++i) {
      const Bounded rows =
          counts.nodes[plan.edges[type].row_type][last_hops[i] + 1];
      Cut(edges.indptr[i], counts.cells[rows.cell] + 1);
    }
    memory.edges[type].most_seen =
        std::max(memory.edges[type].most_seen, count);
  }
}

class Layout {
 public:
  Layout(const BatchJob& job, const DriverMemory& memory,
         const BatchCounts& counts, bool exact)
      : job_(job), memory_(memory), counts_(counts), exact_(exact) {
    for (int type = 0; type < job.plan.num_node_types(); ++type) AddNodes(type);
  }

  void AddEdges(int type) {
    const Bounded count = counts_.edges[type][job_.hops_kept()];
    const DriverMemory::Edges& picks = memory_.edges[type];
    Subgraph::Edges& edges = result.sampled.subgraph.edges.emplace_back();
    NewEdges(job_.ctx, job_.plan, Size(count), edges, job_.output.layout);
    EdgeEndWriter writer{
        Size(count),     count.cell,          View(picks.neighbors), {},
        View(picks.ids), View(edges.indices), View(edges.ids)};
    if (edges.index) {
      writer.second = View(picks.rows);
      writer.ends = View(edges.index);
      if (job_.plan.options.direction == Direction::kOut)
        std::swap(writer.first, writer.second);
    } else {
      for (const int hop : LastHops(job_.plan, job_.hops_kept())) {
        edges.indptr.push_back(AddOffsets(type, hop, Use::kOutput));
      }
    }
    Launch(type).edges = writer;
    result.sampled.num_edges.push_back(count.cell);
  }

  void AddOutermost(int type) {
    const Cell rows = counts_.nodes[job_.plan.edges[type].row_type].back().cell;
    result.sampled.outermost.push_back(
        {AddOffsets(type, job_.hops_kept(), Use::kScratch),
         memory_.edges[type].sources, exact_ ? nullptr : rows});
  }

  ParallelResult result{};

 private:
  int64_t Size(Bounded count) const {
    return exact_ ? counts_.cells[count.cell] : count.most;
  }

  WriteBatch& Launch(size_t nth) {
    result.launches.resize(std::max(result.launches.size(), nth + 1));
    return result.launches[nth];
  }

  void AddNodes(int type) {
    const Bounded count = counts_.nodes[type].back();
    Subgraph::Nodes& nodes = result.sampled.subgraph.nodes.emplace_back();
    NewNodes(job_.ctx, job_.plan, Size(count), nodes);
    Launch(type).nodes = {Size(count),
                          count.cell,
                          memory_.nodes[type].table(),
                          NodeCodec(job_.plan, type),
                          View(nodes.ids),
                          View(nodes.roots)};
    result.sampled.num_nodes.push_back(count.cell);
  }

  // A block's offsets count from its own first edge. Those of a hop that is
  // left out count from the start of the sources, which all hops share.
  Array AddOffsets(int type, int last_hop, Use use) {
    const std::vector<Bounded>& totals = counts_.edges[type];
    const Bounded rows =
        counts_.nodes[job_.plan.edges[type].row_type][last_hop + 1];
    const Cell begin = totals[job_.plan.options.blocks ? last_hop : 0].cell;
    Array indptr = NewIds(job_.ctx, "indptr", Size(rows) + 1, use);
    Launch(num_offsets_++).offsets = {
        indptr.rows(),
        rows.cell,
        begin,
        totals[last_hop + 1].cell,
        last_hop < job_.hops_kept() ? begin : counts_.cells.zero(),
        View(memory_.edges[type].rows),
        View(indptr)};
    return indptr;
  }

  const BatchJob& job_;
  const DriverMemory& memory_;
  const BatchCounts& counts_;
  bool exact_;
  size_t num_offsets_ = 0;
};

}  // namespace

ParallelResult LayOutPicks(const BatchJob& job, DriverMemory& memory,
                           BatchCounts counts) {
  const bool exact =
      !job.output.may_be_unsettled || !BoundsAreNear(job, memory, counts);
  if (exact) counts.cells.Read();
  Layout layout(job, memory, counts, exact);
  for (int type = 0; type < job.plan.num_edge_types(); ++type) {
    layout.AddEdges(type);
    if (job.output.outermost) layout.AddOutermost(type);
  }
  ParallelResult result = std::move(layout.result);
  result.sampled.read_counts =
      [&plan = job.plan, &memory, hops = job.hops_kept(), exact,
       counts = std::move(counts)](Sampled& sampled) mutable {
        if (!exact) counts.cells.Read();
        CutNodes(counts, memory, sampled.subgraph);
        CutEdges(plan, hops, counts, memory, sampled.subgraph);
        for (size_t type = 0; type < sampled.outermost.size(); ++type) {
          const std::vector<Bounded>& totals = counts.edges[type];
          sampled.outermost_sizes.push_back(
              counts.cells[totals.back().cell] -
              counts.cells[totals[plan.options.blocks ? hops : 0].cell]);
        }
      };
  if (exact) result.sampled.Settle();
  return result;
}

ParallelResult LayOutNodes(const BatchJob& job, DriverMemory& memory,
                           const BatchCounts& counts) {
  ParallelResult result = Layout(job, memory, counts, true).result;
  CutNodes(counts, memory, result.sampled.subgraph);
  return result;
}

}  // namespace graph::detail
