// Pads each hop's nodes and edges at their end. A padded edge runs from a
// padded seed to a padded node of its hop's frontier, so the edges stay sorted
// by row, and no real node hears of them. Padding has the id 0.
#pragma once

#include <numeric>

#include "runtime/executor.h"
#include "sampling/padding.h"
#include "sampling/sampled.h"

namespace graph::detail {

/// Where each hop starts without its padding, and with it.
class HopStarts {
 public:
  /// A position in the padded array.
  struct Place {
    int hop;
    int64_t real;   ///< How many real items come before it.
    int64_t spare;  ///< Its place in the hop's padding; negative if it is real.
  };

  HopStarts(StreamContext& ctx, const std::vector<int64_t>& real,
            const std::vector<int64_t>& padded, std::vector<Array>& owners) {
    std::vector<int64_t> starts{0, 0};
    for (size_t hop = 0; hop < real.size(); ++hop) {
      starts.insert(starts.end(), {starts[2 * hop] + real[hop],
                                   starts[2 * hop + 1] + padded[hop]});
    }
    total_ = starts.back();
    CheckBatchSize(total_);
    starts_ = View(owners.emplace_back(
        Upload(ctx, "hop starts", Array::Copy(starts), Use::kScratch)));
  }

  int64_t total() const { return total_; }

  /// Takes `total()` too.
  GRAPH_HOST_DEVICE Place Find(int64_t position) const {
    int hop = 0;
    while (2 * hop + 4 < starts_.size() && position >= Padded(hop + 1)) ++hop;
    const int64_t spare = position - FirstSpare(hop);
    return {hop, Real(hop + 1) + (spare < 0 ? spare : 0), spare};
  }
  GRAPH_HOST_DEVICE int64_t PositionOf(int64_t real) const {
    int hop = 0;
    while (real >= Real(hop + 1)) ++hop;
    return Padded(hop) + real - Real(hop);
  }
  GRAPH_HOST_DEVICE int64_t FirstSpare(int hop) const {
    return Padded(hop) + Real(hop + 1) - Real(hop);
  }
  GRAPH_HOST_DEVICE int64_t NumSpare(int hop) const {
    return Padded(hop + 1) - FirstSpare(hop);
  }

 private:
  GRAPH_HOST_DEVICE int64_t Real(int hop) const { return starts_[2 * hop]; }
  GRAPH_HOST_DEVICE int64_t Padded(int hop) const {
    return starts_[2 * hop + 1];
  }

  Span<const int64_t> starts_;
  int64_t total_;
};

template <typename Executor>
void PadNodes(StreamContext& ctx, const Plan& plan, HopStarts starts,
              int64_t num_roots, Subgraph::Nodes& nodes) {
  const Subgraph::Nodes real = nodes;
  NewNodes(ctx, plan, starts.total(), nodes);
  nodes.mask = NewArray(ctx, "mask", {DType::kUInt8, starts.total()});
  const auto real_ids = View(real.ids), real_roots = View(real.roots);
  const auto ids = View(nodes.ids), roots = View(nodes.roots);
  const auto mask = View<uint8_t>(nodes.mask);
  Executor::ForEach(ctx, "pad nodes", ids.size(), [=] GRAPH_KERNEL(int64_t i) {
    const HopStarts::Place place = starts.Find(i);
    const bool is_real = place.spare < 0;
    mask[i] = is_real;
    ids[i] = is_real ? real_ids[place.real] : 0;
    if (!roots.empty()) roots[i] = is_real ? real_roots[place.real] : num_roots;
  });
}

template <typename Executor>
void PadEdges(StreamContext& ctx, const Plan& plan, HopStarts starts,
              HopStarts rows, HopStarts neighbors, Subgraph::Edges& edges) {
  const Subgraph::Edges real = edges;
  const EdgeColumns from = ColumnsOf(plan, real);
  const EdgeColumns to = NewEdges(ctx, plan, starts.total(), edges);
  edges.mask = NewArray(ctx, "mask", {DType::kUInt8, starts.total()});
  const auto mask = View<uint8_t>(edges.mask);
  Executor::ForEach(ctx, "pad edges", mask.size(), [=] GRAPH_KERNEL(int64_t i) {
    const HopStarts::Place place = starts.Find(i);
    mask[i] = place.spare < 0;
    if (place.spare < 0) {
      to.neighbors[i] = neighbors.PositionOf(from.neighbors[place.real]);
      to.rows[i] = rows.PositionOf(from.rows[place.real]);
      to.ids[i] = from.ids[place.real];
      return;
    }
    // They are spread evenly, as a model is slow on one very long row.
    to.neighbors[i] = neighbors.FirstSpare(0);
    to.rows[i] = rows.FirstSpare(place.hop) + place.spare *
                                                  rows.NumSpare(place.hop) /
                                                  starts.NumSpare(place.hop);
    to.ids[i] = 0;
  });
}

template <typename Executor>
void PadSegments(StreamContext& ctx, HopStarts rows, Segments& segments) {
  const Array real = segments.indptr;
  segments.indptr = NewIds(ctx, "indptr", rows.total() + 1);
  const auto from = View(real), to = View(segments.indptr);
  Executor::ForEach(ctx, "pad offsets", to.size(), [=] GRAPH_KERNEL(int64_t i) {
    to[i] = from[rows.Find(i).real];
  });
}

template <typename Executor>
void PadBatch(StreamContext& ctx, const Plan& plan, const HopSizes& sizes,
              Sampled& sampled) {
  Subgraph& subgraph = sampled.subgraph;
  int64_t num_roots = 0;
  for (const Subgraph::Nodes& nodes : subgraph.nodes)
    num_roots += nodes.per_hop[0];
  std::vector<Array> owners;
  std::vector<HopStarts> starts;
  for (int type = 0; type < plan.num_node_types(); ++type) {
    Subgraph::Nodes& nodes = subgraph.nodes[type];
    starts.emplace_back(ctx, nodes.per_hop, sizes.nodes[type], owners);
    PadNodes<Executor>(ctx, plan, starts.back(), num_roots, nodes);
    nodes.per_hop = sizes.nodes[type];
  }
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    Subgraph::Edges& edges = subgraph.edges[type];
    const HopStarts& rows = starts[plan.edges[type].row_type];
    PadEdges<Executor>(ctx, plan,
                       {ctx, edges.per_hop, sizes.edges[type], owners}, rows,
                       starts[plan.edges[type].neighbor_type], edges);
    edges.per_hop = sizes.edges[type];
    if (sampled.outermost.empty()) continue;
    PadSegments<Executor>(ctx, rows, sampled.outermost[type]);
  }
}

}  // namespace graph::detail
