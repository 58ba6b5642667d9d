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

RowFetch::RowFetch(const Shard& shard, const ShardTables& tables,
                   Span<const int64_t> places)
    : tables_(tables),
      rank_(shard.rank()),
      sources_(places.size()),
      rows_(shard.num_ranks() + 1) {
  for (int64_t i = 0; i < places.size(); ++i) {
    const auto [owner, row] = shard.Unpack(places[i]);
    const bool cached = owner != rank_ && row < tables.hot_rows;
    const int64_t start = (owner - (owner > rank_)) * tables.hot_rows;
    sources_[i] = cached ? shard.num_ranks() : owner;
    rows_[sources_[i]].push_back(cached ? start + row : row);
  }
}

int64_t RowFetch::num_remote() const {
  return std::ssize(sources_) - std::ssize(rows_[rank_]);
}

void RowFetch::Ask(std::vector<Message>& questions) const {
  for (int rank = 0; rank < std::ssize(questions); ++rank) {
    questions[rank].PutList(rank == rank_ ? Span<const int64_t>()
                                          : SpanOf(rows_[rank]));
  }
}

void RowFetch::Answer(Lane& lane, const ShardTables& tables,
                      MessageReader& question, Parcel& answer) {
  const auto index = question.TakeList();
  for (const Array& table : tables.own) {
    CheckIds(lane, "the rows asked for", AsArray(index), table.rows(), "rows");
    answer.rows.push_back({table, index});
  }
}

std::vector<Array> RowFetch::Hear(Lane& lane,
                                  std::vector<MessageReader>& answers) const {
  std::vector<Array> results;
  for (size_t i = 0; i < tables_.own.size(); ++i) {
    Shape shape = tables_.own[i].shape();
    shape.rows = std::ssize(sources_);
    results.push_back(NewArray(lane, "rows", shape));
    const int64_t width = shape.row_bytes();
    if (shape.bytes() == 0) continue;

    const auto gather = [&](const Array& table, const auto& rows) {
      return GatherRows(lane, table, AsArray(SpanOf(rows)), {}, Use::kScratch);
    };
    const Array own = gather(tables_.own[i], rows_[rank_]);
    const Array cached =
        num_cached() > 0 ? gather(tables_.cached[i], rows_.back()) : Array();
    std::vector<const std::byte*> next;
    for (int rank = 0; rank < std::ssize(answers); ++rank) {
      const int64_t bytes = rank == rank_ ? 0 : std::ssize(rows_[rank]) * width;
      const auto words = answers[rank].Take(PaddedBytes(bytes) / 8);
      next.push_back(reinterpret_cast<const std::byte*>(words.data()));
    }
    next[rank_] = own.data();
    next.push_back(cached.data());

    std::byte* out = results.back().data();
    for (const int source : sources_) {
      std::memcpy(out, next[source], width);
      next[source] += width;
      out += width;
    }
  }
  return results;
}

}  // namespace graph::detail
