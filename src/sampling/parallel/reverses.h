// Makes a subgraph bidirectional: each edge type gains the mirror image of each
// edge of its reverse type, unless it already joins those two nodes. A mirror
// image has the id of that edge of its own type, or within one type, borrows
// the id of its edge.
#pragma once

#include "runtime/executor.h"
#include "sampling/driver.h"

namespace graph::detail {

/// For each edge of `others`, how many before it lack a mirror image in `own`;
/// then how many do in all.
template <typename Executor>
Scratch<int64_t> RankUnmirrored(StreamContext& ctx, const Subgraph::Edges& own,
                                const Subgraph::Edges& others) {
  constexpr int kIdBits = 31;
  const auto src = View(own.index.Row(0));
  const auto dst = View(own.index.Row(1));
  const Scratch<int64_t> pair_memory(ctx, "pairs", src.size());
  const Scratch<int64_t> unused_memory(ctx, "sort values", src.size());
  const auto pairs = pair_memory.span();
  const auto unused = unused_memory.span();
  Executor::ForEach(ctx, "list pairs", src.size(), [=] GRAPH_KERNEL(int64_t i) {
    pairs[i] = src[i] << kIdBits | dst[i];
    unused[i] = i;
  });
  Executor::SortPairs(ctx, pairs, unused, INT64_MAX);

  const auto other_src = View(others.index.Row(0));
  const auto other_dst = View(others.index.Row(1));
  Scratch<int64_t> memory(ctx, "ranks", other_src.size() + 1);
  const auto ranks = memory.span();
  Executor::ForEach(
      ctx, "flag unmirrored", ranks.size(), [=] GRAPH_KERNEL(int64_t i) {
        ranks[i] = 0;
        if (i == other_src.size()) return;
        const int64_t mirror = other_dst[i] << kIdBits | other_src[i];
        const int64_t at = CountBelow(pairs, mirror);
        ranks[i] = at == pairs.size() || pairs[at] != mirror;
      });
  Executor::ExclusiveSum(ctx, ranks);
  return memory;
}

template <typename Executor>
void AppendMirrors(StreamContext& ctx, const Plan& plan, Subgraph::Edges& edges,
                   const Subgraph::Edges& others, Ids mirror_ids,
                   Span<const int64_t> ranks, int64_t count) {
  const Subgraph::Edges own = edges;
  const int64_t kept = own.ids.rows();
  CheckBatchSize(kept + count);
  NewEdges(ctx, plan, kept + count, edges);
  const auto src = View(edges.index.Row(0));
  const auto dst = View(edges.index.Row(1));
  const auto ids = View(edges.ids);
  const auto own_index = View(own.index);
  const auto own_ids = View(own.ids);
  const auto other_index = View(others.index);
  const auto other_ids = View(others.ids);
  Executor::ForEach(ctx, "append mirrors", kept + other_ids.size(),
                    [=] GRAPH_KERNEL(int64_t i) {
                      if (i < kept) {
                        src[i] = own_index[i];
                        dst[i] = own_index[kept + i];
                        ids[i] = own_ids[i];
                      } else if (ranks[i - kept + 1] > ranks[i - kept]) {
                        const int64_t at = kept + ranks[i - kept];
                        src[at] = other_index[other_ids.size() + i - kept];
                        dst[at] = other_index[i - kept];
                        ids[at] = mirror_ids.OrPosition(other_ids[i - kept]);
                      }
                    });
}

template <typename Executor>
void AddReverseEdges(StreamContext& ctx, const Plan& plan, Subgraph& subgraph) {
  const std::vector<Subgraph::Edges> picked = subgraph.edges;
  const std::vector<int>& reverses = plan.options.reverse_types;
  std::vector<Scratch<int64_t>> ranks(picked.size());
  const Scratch<int64_t> cells(ctx, "counts", std::ssize(picked));
  FillBytes(ctx, cells.span(), 0);
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    subgraph.edges[type].per_hop.clear();
    if (reverses[type] < 0) continue;
    ranks[type] =
        RankUnmirrored<Executor>(ctx, picked[type], picked[reverses[type]]);
    CopyItems(ctx, ranks[type].span().subspan(ranks[type].size() - 1, 1),
              cells.span().subspan(type, 1));
  }
  const std::vector<int64_t> counts = Download(ctx, cells.span());
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    if (counts[type] == 0) continue;
    AppendMirrors<Executor>(
        ctx, plan, subgraph.edges[type], picked[reverses[type]],
        Ids(plan.edges[type].mirror_ids), ranks[type].span(), counts[type]);
  }
}

}  // namespace graph::detail
