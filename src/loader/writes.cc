#include "loader/writes.h"

#include <algorithm>

#include "array/kernels.h"

namespace graph::detail {

bool Versioned::Follows(uint64_t older) const {
  return older == version ||
         std::ranges::find(writes, older, &Feature::Write::version) !=
             writes.end();
}

std::vector<int64_t> Versioned::RowsSince(uint64_t older) const {
  std::vector<int64_t> rows;
  if (older == version) return rows;
  for (auto write = std::ranges::find(writes, older, &Feature::Write::version);
       write != writes.end(); ++write) {
    const Array checked =
        CopyChecked("a write's rows", write->rows, array.rows(), "rows");
    rows.insert(rows.end(), View(checked).begin(), View(checked).end());
  }
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

void UploadRows(StreamContext& ctx, const Array& table,
                const std::vector<int64_t>& rows, const Array& copy,
                const std::vector<int64_t>& places) {
  if (rows.empty() || table.shape().bytes() == 0) return;
  StreamContext host;
  const Array values =
      Upload(ctx, "written rows",
             GatherRows(host, table, Array::Copy(rows), {}, Use::kLasting),
             Use::kScratch);
  const Array index =
      Upload(ctx, "written places", Array::Copy(places), Use::kScratch);
  ArrayKernelsOf(ctx).Scatter(ctx, copy, index, values);
  ctx.Wait();
}

}  // namespace graph::detail
