// Gathers for ids among which -1 marks a gap, whose row is to be zeros.
#pragma once

#include "array/parallel/rows.h"

namespace graph::detail {

template <typename Executor>
Array CloseGapsOf(StreamContext& ctx, const Array& ids) {
  Array closed = NewIds(ctx, "gathered ids", ids.rows(), Use::kScratch);
  const auto from = View(ids), to = View(closed);
  Executor::ForEach(
      ctx, "close gaps", from.size(),
      [=] GRAPH_KERNEL(int64_t i) { to[i] = from[i] < 0 ? 0 : from[i]; });
  return closed;
}

template <typename Unit>
struct ZeroGap {
  Span<const int64_t> ids;
  UnitRows<Unit> rows;

  template <typename Team>
  GRAPH_KERNEL void operator()(int64_t i, Team team) const {
    if (ids[i] >= 0) return;
    const Span<Unit> row = rows[i];
    PollFor(row.size());
    team.Each([&](int member) {
      for (int64_t at = member; at < row.size(); at += Team::kSize) {
        row[at] = {};
      }
    });
  }
};

template <typename Executor>
void ZeroGapsOf(StreamContext& ctx, const Array& ids, const Array& rows) {
  DispatchUnit(rows, rows, [&]<typename Unit>(Unit) {
    const ZeroGap<Unit> zero{View(ids), UnitRows<Unit>(rows)};
    if (ctx.device().is_cpu() || zero.rows.width() == 1) {
      Executor::template ForEachTeam<Solo>(ctx, "zero gaps", ids.rows(), zero);
    } else {
      Executor::template ForEachTeam<Warp>(ctx, "zero gaps", ids.rows(), zero);
    }
  });
}

}  // namespace graph::detail
