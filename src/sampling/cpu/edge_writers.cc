#include "sampling/cpu/edge_writers.h"

#include <algorithm>

namespace graph::detail {
namespace {

// What is left of a column after `count` items. One that the result lacks is
// scratch, whose start serves again while it is in the cache.
Span<int64_t> Rest(Span<int64_t> column, int64_t count, bool kept = true) {
  return column.subspan(kept ? count : 0, column.size() - count);
}

// Keeps the earlier hops in scratch, until the last one tells the total.
class JoiningWriter : public EdgeWriter {
 public:
  explicit JoiningWriter(const BatchJob& job) : job_(job) {}

  void BeginHop(HopSize size, bool last) override {
    edges_.per_hop.push_back(size.picks);
    if (last) return Join(size.picks);
    room_ = earlier_.emplace_back(job_.ctx, size.picks).columns();
  }

  void Take(int64_t count) override {
    room_ = {Rest(room_.neighbors, count), Rest(room_.rows, count, keeps_rows_),
             Rest(room_.ids, count, keeps_ids_)};
  }

  Subgraph::Edges Finish() override {
    if (!joined_) Join(0);
    return std::move(edges_);
  }

 protected:
  // Columns that the result lacks are empty.
  virtual EdgeColumns NewResult(int64_t count) = 0;

  const BatchJob& job_;
  Subgraph::Edges edges_;

 private:
  void Join(int64_t more) {
    int64_t total = more;
    for (const EdgeScratch& hop : earlier_) total += hop.columns().ids.size();
    const EdgeColumns result = NewResult(total);
    keeps_rows_ = result.rows.size() == total;
    keeps_ids_ = result.ids.size() == total;
    if (!keeps_rows_) spare_ = EdgeScratch(job_.ctx, more);
    for (const auto column :
         {&EdgeColumns::neighbors, &EdgeColumns::rows, &EdgeColumns::ids}) {
      Span<int64_t>& rest = room_.*column = result.*column;
      if (rest.size() < total) {
        rest = spare_.columns().*column;
        continue;
      }
      for (const EdgeScratch& hop : earlier_) {
        CopyItems(job_.ctx, hop.columns().*column, rest);
        rest = Rest(rest, hop.columns().ids.size());
      }
    }
    joined_ = true;
  }

  std::vector<EdgeScratch> earlier_;
  EdgeScratch spare_;
  bool keeps_rows_ = true, keeps_ids_ = true, joined_ = false;
};

class CooWriter final : public JoiningWriter {
 public:
  using JoiningWriter::JoiningWriter;

 private:
  EdgeColumns NewResult(int64_t count) override {
    return NewEdges(job_.ctx, job_.plan, count, edges_);
  }
};

// Each pick leaves its end as its row's, and a row without any ends where the
// one before it does.
class CscWriter : public JoiningWriter {
 public:
  using JoiningWriter::JoiningWriter;

  void BeginHop(HopSize size, bool last) override {
    JoiningWriter::BeginHop(size, last);
    Array indptr = NewIds(job_.ctx, "indptr", size.rows_end + 1);
    std::ranges::fill(View(indptr), 0);
    if (job_.plan.options.blocks) {
      written_ = 0;
    } else if (!edges_.indptr.empty()) {
      CopyItems(job_.ctx, View(edges_.indptr[0]), View(indptr));
      edges_.indptr.clear();
    }
    edges_.indptr.push_back(std::move(indptr));
  }

  void Take(int64_t count) override {
    const auto ends = Rest(View(edges_.indptr.back()), 1);
    int64_t end = written_;
    for (const int64_t row : room_.rows.subspan(0, count)) ends[row] = ++end;
    written_ = end;
    JoiningWriter::Take(count);
  }

  Subgraph::Edges Finish() override {
    for (const Array& indptr : edges_.indptr) {
      int64_t end = 0;
      for (int64_t& offset : View(indptr)) offset = end = std::max(end, offset);
    }
    return JoiningWriter::Finish();
  }

 private:
  EdgeColumns NewResult(int64_t count) override {
    return NewEdges(job_.ctx, job_.plan, count, edges_, EdgeLayout::kCsc);
  }

  int64_t written_ = 0;
};

class OutermostWriter final : public CscWriter {
 public:
  using CscWriter::CscWriter;

 private:
  EdgeColumns NewResult(int64_t count) override {
    CheckBatchSize(count);
    edges_.indices = NewIds(job_.ctx, "outermost sources", count);
    return {View(edges_.indices), {}, {}};
  }
};

}  // namespace

std::unique_ptr<EdgeWriter> MakeEdgeWriter(const BatchJob& job) {
  if (job.output.layout == EdgeLayout::kCsc)
    return std::make_unique<CscWriter>(job);
  return std::make_unique<CooWriter>(job);
}

std::unique_ptr<EdgeWriter> MakeOutermostWriter(const BatchJob& job) {
  return std::make_unique<OutermostWriter>(job);
}

void CopyColumns(StreamContext& ctx, const EdgeColumns& from,
                 const EdgeColumns& to) {
  CopyItems(ctx, from.neighbors, to.neighbors);
  CopyItems(ctx, from.rows, to.rows);
  CopyItems(ctx, from.ids, to.ids);
}

}  // namespace graph::detail
