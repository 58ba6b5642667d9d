#include "sampling/cpu/row_picker.h"

#include "array/cpu/paged.h"
#include "runtime/polling.h"
#include "sampling/cpu/read_picks.h"

namespace graph::detail {
namespace {

// A rule's searches need room in the cache too.
constexpr int64_t kRuleChunk = 2048;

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
  const bool uniform = HasUniformRows(view), plain = uniform && view.plain();
  if (plain) {
    plain_rows_ = Scratch<PlainRow>(ctx, "rows", rows.size());
  } else {
    rows_ = Scratch<Row>(ctx, "rows", rows.size());
  }
  ForEachStretch(rows.size(), kLongStretch, [&](int64_t begin, int64_t end) {
    const auto part = [&](auto all) { return all.subspan(begin, end - begin); };
    if (IsPaged(csr.indptr)) ReadRowsAhead(view, csr, part(rows));
    size_ += plain ? OpenRows(view, part(rows), part(plain_rows_.span()))
                   : OpenRows(ctx, view, part(rows), part(rows_.span()));
  });
  CheckBatchSize(size_);
  if (!uniform) by_rule_.emplace(ctx, view_, std::min(kRuleChunk, size_));
}

Progress RowPicker::PickChunk(Span<const int64_t> frontier, int64_t first_local,
                              EdgeColumns out) {
  const auto rest = [&](auto all) {
    return all.subspan(next_row_, all.size() - next_row_);
  };
  const auto codes = rest(frontier);
  first_local += next_row_;
  if (plain_rows_.size() > 0) {
    return PickUniform(view_, codes, rest(plain_rows_.span()), first_local,
                       kChunk, out);
  }
  const auto rows = rest(rows_.span());
  if (!by_rule_)
    return PickUniform(view_, codes, rows, first_local, kChunk, out);
  Progress done{};
  while (done.rows < std::min(rows.size(), kRuleChunk) &&
         done.picks < kRuleChunk) {
    done.picks += rows[done.rows++].count;
  }
  by_rule_->Pick({codes, rows.subspan(0, done.rows), first_local}, out);
  return done;
}

int64_t RowPicker::Next(Span<const int64_t> frontier, int64_t first_local,
                        EdgeColumns out) {
  if (size_ == 0) return 0;
  const Progress done = PickChunk(frontier, first_local, out);
  next_row_ += done.rows;
  // One row may have any number of picks.
  ForEachStretch(done.picks, kLongStretch, [&](int64_t begin, int64_t end) {
    const EdgeColumns picks = out.subspan(begin, end - begin);
    if (!view_.rows().in_stored_order()) {
      FindPositions(view_.rows(), rows_.span(), first_local, picks);
    }
    ReadNeighbors(csr_, picks);
    AddTrees(view_, frontier, first_local, picks);
  });
  return done.picks;
}

}  // namespace graph::detail
