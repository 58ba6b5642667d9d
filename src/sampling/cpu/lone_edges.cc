#include "sampling/cpu/lone_edges.h"

#include "array/cpu/paged.h"
#include "runtime/polling.h"
#include "runtime/prefetch.h"
#include "sampling/cpu/read_picks.h"

namespace graph::detail {
namespace {

class LoneEdges final : public Picks {
 public:
  LoneEdges(StreamContext& ctx, const HopView& view, const Csr& csr,
            int64_t rows)
      : view_(view), csr_(csr), edges_(ctx, "lone edges", rows) {}

  // Lists the rows' edges. False if a row has several.
  bool Open(Span<const int64_t> frontier) {
    const HopView view = view_;
    const auto indptr = view.rows().indptr;
    const auto edges = edges_.span();
    int64_t count = 0, degrees = 0;
    ForEachStretch(
        frontier.size(), kLongStretch, [&](int64_t begin, int64_t end) {
          const auto codes = frontier.subspan(begin, end - begin);
          if (!view.disjoint()) ReadAhead(csr_.indptr, codes, 2);
          ForEachPrefetched(
              codes.size(),
              [&](int64_t i) { return &indptr[view.NodeOf(codes[i])]; },
              [&](int64_t i) {
                const Row row = view.rows().Whole(view.NodeOf(codes[i]));
                edges[count] = {begin + i, row.first};
                count += row.degree == 1;
                degrees |= row.degree;
              });
        });
    size_ = count;
    return degrees <= 1;
  }

  // Inlined, the search of a row shrinks to a comparison.
  [[gnu::flatten]] void KeepInTime(Span<const int64_t> frontier) {
    const HopView view = view_;
    const auto edges = edges_.span();
    int64_t count = 0;
    ForEachPrefetched(
        size_,
        [&](int64_t i) { return &view.rows().by_time[edges[i].position]; },
        [&](int64_t i) {
          PollAt(i);
          const Edge edge = edges[count] = edges[i];
          Row row = {edge.position, 1, 0, 1, 1, 0, false, false};
          view.rows().KeepInTime(row, view.TimesOf(frontier[edge.row]));
          count += row.end - row.begin;
        });
    size_ = count;
  }

  int64_t size() const override { return size_; }

  int64_t Next(Span<const int64_t> frontier, int64_t first_local,
               EdgeColumns out) override {
    const auto edges =
        edges_.span().subspan(made_, std::min(kChunk, size_ - made_));
    const EdgeColumns chunk = out.subspan(0, edges.size());
    for (int64_t i = 0; i < edges.size(); ++i) {
      const Edge edge = edges[i];
      chunk.ids[i] = edge.position;
      chunk.rows[i] = first_local + edge.row;
    }
    ReadNeighbors(csr_, chunk);
    AddTrees(view_, frontier, first_local, chunk);
    made_ += edges.size();
    return edges.size();
  }

 private:
  struct Edge {
    int64_t row, position;  // In the frontier, and in the graph.
  };

  HopView view_;
  const Csr& csr_;
  Scratch<Edge> edges_;
  int64_t size_ = 0, made_ = 0;
};

}  // namespace

std::unique_ptr<Picks> PickLoneEdges(StreamContext& ctx, const HopView& view,
                                     const Csr& csr,
                                     Span<const int64_t> frontier) {
  const Rows& rows = view.rows();
  const bool has_more_edges_than_rows =
      rows.indices.size() >= rows.indptr.size();
  if (has_more_edges_than_rows || view.plain() || frontier.empty() ||
      view.fanout() == 0 || view.rule_options().replace || rows.has_zeros ||
      !rows.excluded.empty()) {
    return nullptr;
  }
  auto edges = std::make_unique<LoneEdges>(ctx, view, csr, frontier.size());
  if (!edges->Open(frontier)) return nullptr;
  if (!rows.by_time.empty()) edges->KeepInTime(frontier);
  return edges;
}

}  // namespace graph::detail
