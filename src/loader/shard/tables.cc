#include "loader/shard/tables.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "array/cpu/gather.h"
#include "array/cpu/paged.h"
#include "array/encodings.h"
#include "array/kernels.h"
#include "runtime/prefetch.h"
#include "sampling/graph_part.h"

namespace graph::detail {
namespace {

// A stretch of so many rows starts on a cache line, as a gather's output must.
constexpr int64_t kAlignedRows = 64;

Shape ShapeOfResult(const Array& table, int64_t rows,
                    std::optional<Encoding> widen) {
  if (!widen) return {table.dtype(), rows, table.shape().cols};
  return {DType::kFloat32, rows, table.shape().row_bytes() / BytesOf(*widen)};
}

}  // namespace

void CheckTables(const Shard& shard, const ShardTables& tables) {
  const int64_t rows =
      tables.on_edges
          ? GraphPart::Rows(shard.graph(), tables.type).indices.rows()
          : shard.num_own(tables.type);
  for (size_t i = 0; i < tables.own.size(); ++i) {
    const Array& own = tables.own[i];
    GRAPH_CHECK_ARG(own.device().is_cpu(), "a shard's table is on ",
                    own.device().name(), "; move it to the CPU");
    GRAPH_CHECK_ARG(own.rows() == rows, "a table has ", own.rows(),
                    " rows; it needs the shard's ", rows);
    if (tables.hot_rows == 0) continue;
    const Array& cached = tables.cached.at(i);
    GRAPH_CHECK_ARG(
        cached.rows() == tables.hot_rows * (shard.num_ranks() - 1) &&
            cached.shape().row_bytes() == own.shape().row_bytes(),
        "a cache does not match its table");
  }
}

RowFetch::RowFetch(StreamContext& ctx, const Shard& shard,
                   const ShardTables& tables, Span<const int64_t> ids)
    : tables_(tables),
      rank_(shard.rank()),
      lists_own_(std::ranges::any_of(tables.own, IsPaged)),
      sources_(ctx, "sources", ids.size()),
      rows_(ctx, "rows of sources", ids.size()),
      counts_(shard.num_ranks() + 1) {
  const int rank = rank_, cache = shard.num_ranks();
  const auto sources = sources_.span();
  const auto rows = rows_.span(), counts = SpanOf(counts_);
  const int64_t hot_rows = tables.hot_rows;
  int64_t last_row = 0;
  const auto note = [&](int64_t i, int64_t packed) {
    const auto [owner, row] = shard.Unpack(packed);
    const int cached = (owner != rank) * (row < hot_rows);
    ++counts[sources[i] = owner + cached * (cache - owner)];
    rows[i] = row + hot_rows * cached * (owner - (owner > rank));
    last_row = std::max(last_row, row);
  };
  if (tables.on_edges) {
    ForEachPolled(0, ids.size(), [&](int64_t i) { note(i, ids[i]); });
  } else {
    const Ids places = shard.places(tables.type);
    ForEachPrefetched(
        ids.size(), [&](int64_t i) { return places.address(ids[i]); },
        [&](int64_t i) { note(i, places[ids[i]]); });
  }
  last_row_ = last_row;
}

int64_t RowFetch::bytes_wanted() const {
  int64_t width = 0;
  for (const Array& table : tables_.own) width += table.shape().row_bytes();
  return (num_remote() - num_cached()) * width;
}

int64_t RowFetch::StartOf(int64_t piece) const {
  const int64_t step = num_pieces_ * kAlignedRows;
  const int64_t length = (sources_.size() + step - 1) / step * kAlignedRows;
  return std::min(piece * length, sources_.size());
}

bool RowFetch::IsListed(int source) const {
  return source == rank_ ? lists_own_ : source + 1 < std::ssize(counts_);
}

void RowFetch::Ask(StreamContext& ctx, int64_t num_pieces,
                   std::vector<Message>& questions) {
  // The rows of a source that is not listed all go to one spare entry.
  struct Cursor {
    int64_t next, step;
  };
  num_pieces_ = num_pieces;
  const int64_t spare = sources_.size();
  const Array all = NewArray(
      ctx, "rows wanted", {IdTypeFor(last_row_ + 1), spare + 1}, Use::kScratch);
  std::vector<Cursor> cursors;
  int64_t start = 0;
  for (int source = 0; source < std::ssize(counts_); ++source) {
    const bool listed = IsListed(source);
    cursors.push_back({listed ? start : spare, listed});
    lists_.push_back(all.Slice(start, start + listed * counts_[source]));
    start += lists_.back().rows();
  }

  const std::vector<Cursor> firsts = cursors;
  const auto sources = sources_.span();
  const auto rows = rows_.span();
  const Ids wanted(all);
  bounds_.assign(cursors.size(), {0});
  for (int64_t piece = 0; piece < num_pieces; ++piece) {
    for (int64_t i = StartOf(piece), end = StartOf(piece + 1); i < end; ++i) {
      Cursor& cursor = cursors[sources[i]];
      wanted.Set(cursor.next, rows[i]);
      cursor.next += cursor.step;
    }
    for (size_t source = 0; source < cursors.size(); ++source) {
      bounds_[source].push_back(cursors[source].next - firsts[source].next);
    }
  }
  for (int rank = 0; rank < std::ssize(questions); ++rank) {
    const std::vector<int64_t> none(num_pieces + 1);
    questions[rank].Attach(rank == rank_ ? Array() : lists_[rank]);
    questions[rank].PutList(
        SpanOf(rank == rank_ ? none : std::as_const(bounds_[rank])));
  }
}

void RowFetch::Hear(StreamContext& ctx, int64_t piece,
                    std::vector<MessageReader>& answers) {
  for (size_t table = 0; table < tables_.own.size(); ++table) {
    const Array& own = tables_.own[table];
    if (piece == 0) {
      results_.push_back(NewArray(
          ctx, "rows",
          ShapeOfResult(own, sources_.size(), tables_.widen.at(table))));
    }
    std::vector<Array> from;
    for (int rank = 0; rank < std::ssize(answers); ++rank) {
      const int64_t begin = bounds_[rank][piece];
      const int64_t end = bounds_[rank][piece + 1];
      if (rank != rank_) {
        const Shape shape = ShapeOfResult(own, end - begin, {});
        const auto words = answers[rank].Take(PaddedBytes(shape.bytes()) / 8);
        from.push_back(Array::Borrow(words.data(), shape));
      } else if (lists_own_) {
        const Array index = lists_[rank].Slice(begin, end);
        from.push_back(GatherRows(ctx, own, index, {}, Use::kScratch));
      } else {
        from.push_back(own);
      }
    }
    from.push_back(num_cached() > 0 ? tables_.cached[table] : Array());
    Merge(ctx, table, piece, from);
  }
}

// One gather reads all the sources. Its table starts at the lowest of them and
// has a row at every byte, so that an index is an offset.
void RowFetch::Merge(StreamContext& ctx, size_t table, int64_t piece,
                     const std::vector<Array>& from) const {
  // The offset of a row is `next + row * stride`, with one of the two steps 0.
  struct Cursor {
    int64_t next, step, stride;
  };
  const int64_t begin = StartOf(piece), count = StartOf(piece + 1) - begin;
  const Array out = results_[table].Slice(begin, begin + count);
  if (out.shape().bytes() == 0) return;

  const std::byte* lowest = nullptr;
  for (const Array& source : from) {
    if (source.rows() == 0) continue;
    if (lowest == nullptr || std::less()(source.data(), lowest)) {
      lowest = source.data();
    }
  }
  std::vector<Cursor> cursors;
  for (int source = 0; source < std::ssize(from); ++source) {
    const int64_t start = reinterpret_cast<intptr_t>(from[source].data()) -
                          reinterpret_cast<intptr_t>(lowest);
    const int64_t stride = from[source].row_stride();
    cursors.push_back(IsListed(source) ? Cursor{start, stride, 0}
                                       : Cursor{start, 0, stride});
  }
  const Array index = NewIds(ctx, "offsets of rows", count, Use::kScratch);
  const auto offsets = View(index);
  const auto sources = sources_.span().subspan(begin, count);
  const auto rows = rows_.span().subspan(begin, count);
  for (int64_t i = 0; i < count; ++i) {
    Cursor& cursor = cursors[sources[i]];
    offsets[i] = cursor.next + rows[i] * cursor.stride;
    cursor.next += cursor.step;
  }

  const Array all = Array::Borrow(
      lowest, ShapeOfResult(tables_.own[table], count, {}), {}, 1);
  const std::optional<Encoding> widen = tables_.widen.at(table);
  if (!widen) return GatherOnCpu(all, index, out);
  if (GatherWidenedOnCpu(all, index, *widen, out)) return;
  const Array narrow = NewArray(ctx, "rows", all.shape(), Use::kScratch);
  GatherOnCpu(all, index, narrow);
  WidenOnCpu(*widen, narrow.data(), View<float>(out));
}

RowOrder::RowOrder(StreamContext& ctx, const ShardTables& tables,
                   MessageReader& question)
    : tables_(tables), rows_(question.TakeIds()), bounds_(question.TakeList()) {
  if (tables.own.empty() || rows_.rows() == 0) return;
  CheckIds(ctx, "the rows asked for", rows_, tables.own[0].rows(), "rows");
}

void RowOrder::Answer(int64_t piece, Parcel& answer) const {
  if (piece >= num_pieces()) return;
  const Array index = rows_.Slice(bounds_[piece], bounds_[piece + 1]);
  for (const Array& table : tables_.own) answer.rows.push_back({table, index});
}

}  // namespace graph::detail
