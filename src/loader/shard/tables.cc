#include "loader/shard/tables.h"

#include <cstring>

#include "array/kernels.h"
#include "sampling/graph_part.h"

namespace graph::detail {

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
                   const ShardTables& tables, Span<const int64_t> places)
    : tables_(tables),
      rank_(shard.rank()),
      sources_(ctx, "sources", places.size()) {
  const int cache = shard.num_ranks();
  const auto sources = sources_.span();
  std::vector<int64_t> counts(cache + 1);
  for (int64_t i = 0; i < places.size(); ++i) {
    const auto [owner, row] = shard.Unpack(places[i]);
    const int cached = (owner != rank_) * (row < tables.hot_rows);
    ++counts[sources[i] = owner + cached * (cache - owner)];
  }
  const Array all = NewIds(ctx, "rows wanted", places.size(), Use::kScratch);
  std::vector<int64_t> next;
  int64_t start = 0;
  for (const int64_t count : counts) {
    next.push_back(start);
    rows_.push_back(all.Slice(start, start + count));
    start += count;
  }
  const auto rows = View(all);
  for (int64_t i = 0; i < places.size(); ++i) {
    const auto [owner, row] = shard.Unpack(places[i]);
    const int64_t part = owner - (owner > rank_);
    rows[next[sources[i]]++] =
        row + (sources[i] == cache) * part * tables.hot_rows;
  }
}

int64_t RowFetch::num_remote() const {
  return sources_.size() - rows_[rank_].rows();
}

void RowFetch::Ask(std::vector<Message>& questions) const {
  for (int rank = 0; rank < std::ssize(questions); ++rank) {
    questions[rank].Attach(rank == rank_ ? Array() : rows_[rank]);
  }
}

void RowFetch::Answer(StreamContext& ctx, const ShardTables& tables,
                      MessageReader& question, Parcel& answer) {
  const auto index = question.TakeList();
  for (const Array& table : tables.own) {
    CheckIds(ctx, "the rows asked for", AsArray(index), table.rows(), "rows");
    answer.rows.push_back({table, index});
  }
}

std::vector<Array> RowFetch::Hear(StreamContext& ctx,
                                  std::vector<MessageReader>& answers) const {
  std::vector<Array> results;
  for (size_t table = 0; table < tables_.own.size(); ++table) {
    const Array rows = Merge(ctx, table, answers);
    const std::optional<Encoding> encoding = tables_.widen.at(table);
    results.push_back(encoding ? WidenRows(ctx, rows, *encoding) : rows);
  }
  return results;
}

// Each source's rows are in the batch's order, so all are read front to back.
Array RowFetch::Merge(StreamContext& ctx, size_t table,
                      std::vector<MessageReader>& answers) const {
  Shape shape = tables_.own[table].shape();
  shape.rows = sources_.size();
  Array merged = NewArray(ctx, "rows", shape);
  if (shape.bytes() == 0) return merged;
  const int64_t width = shape.row_bytes();

  const auto gather = [&](const Array& from, const Array& rows) {
    return GatherRows(ctx, from, rows, {}, Use::kScratch);
  };
  const Array own = gather(tables_.own[table], rows_[rank_]);
  const Array cached =
      num_cached() > 0 ? gather(tables_.cached[table], rows_.back()) : Array();
  std::vector<const std::byte*> next;
  for (int rank = 0; rank < std::ssize(answers); ++rank) {
    const int64_t bytes = rank == rank_ ? 0 : rows_[rank].rows() * width;
    const auto words = answers[rank].Take(PaddedBytes(bytes) / 8);
    next.push_back(reinterpret_cast<const std::byte*>(words.data()));
  }
  next[rank_] = own.data();
  next.push_back(cached.data());

  std::byte* out = merged.data();
  for (const int source : sources_.span()) {
    std::memcpy(out, next[source], width);
    next[source] += width;
    out += width;
  }
  return merged;
}

}  // namespace graph::detail
