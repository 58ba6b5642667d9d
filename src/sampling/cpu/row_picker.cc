#include "sampling/cpu/row_picker.h"

#include <tuple>

#include "array/cpu/paged.h"
#include "runtime/polling.h"
#include "sampling/cpu/pick.h"
#include "sampling/rules/registry.h"

namespace graph::detail {
namespace {

// Asks the disk for where the rows start, and then for their indexes.
void ReadRowsAhead(const HopView& view, const Csr& csr,
                   Span<const int64_t> codes) {
  std::vector<int64_t> nodes(codes.size());
  for (int64_t i = 0; i < codes.size(); ++i) nodes[i] = view.NodeOf(codes[i]);
  SortPolled(nodes);
  ReadAhead(csr.indptr, SpanOf(nodes), 2);
  ReadRunsAhead(view.rows().by_time, view.rows().indptr, SpanOf(nodes));
  ReadRunsAhead(view.rows().sums, view.rows().indptr, SpanOf(nodes));
}

}  // namespace

RowPicker::RowPicker(StreamContext& ctx, const HopView& view, const Csr& csr,
                     Span<const int64_t> rows)
    : view_(view), csr_(csr) {
  if (view.fanout() == 0 || rows.empty()) return;
  const bool plain = HasPlainRows(view);
  if (plain) {
    plain_rows_ = Scratch<PlainRow>(ctx, "rows", rows.size());
  } else {
    rows_ = Scratch<Row>(ctx, "rows", rows.size());
  }
  ForEachStretch(rows.size(), kLongStretch, [&](int64_t begin, int64_t end) {
    const auto part = [&](auto all) { return all.subspan(begin, end - begin); };
    if (IsPaged(csr.indptr)) ReadRowsAhead(view, csr, part(rows));
    size_ += plain ? OpenPlainRows(view, part(rows), part(plain_rows_.span()))
                   : OpenRows(view, part(rows), part(rows_.span()));
  });
  CheckBatchSize(size_);
}

int64_t RowPicker::Next(Span<const int64_t> frontier, int64_t first_local,
                        EdgeColumns out) {
  const bool plain = plain_rows_.size() > 0;
  int64_t made = 0;
  if (plain) {
    std::tie(next_row_, made) =
        PickPlainRows(view_, frontier, first_local, plain_rows_.span(),
                      next_row_, kChunk, out);
  } else {
    WithRule(view_.rule(), view_.rule_options(), [&](auto rule) {
      std::tie(next_row_, made) =
          PickRows(view_, rule, frontier, first_local, rows_.span(), next_row_,
                   kChunk, out, offsets_);
    });
  }
  // One row may have any number of picks.
  ForEachStretch(made, kLongStretch, [&](int64_t begin, int64_t end) {
    const EdgeColumns chunk = out.subspan(begin, end - begin);
    ReadAhead(csr_.indices, chunk.ids);
    ReadAhead(csr_.edge_ids, chunk.ids);
    if (plain) {
      ReadPlainNeighbors(csr_, chunk);
    } else {
      FindPositions(view_.rows(), first_local, rows_.span(), chunk);
      ReadNeighbors(view_.rows(), chunk);
    }
  });
  return made;
}

}  // namespace graph::detail
