// Finishes a request on a GPU: everything is queued, and one wait reads back
// the counts that size the seeds and the excluded slots.
#pragma once

#include <utility>

#include "sampling/gpu_request.h"
#include "sampling/parallel/exclude.h"
#include "sampling/parallel/negatives.h"

namespace graph::detail {

template <typename Executor>
class ParallelRequest {
 public:
  /// `request` is on the GPU.
  ParallelRequest(const RequestJob& job, Request request)
      : job_(job),
        ctx_(job.ctx),
        plan_(job.placed),
        request_(std::move(request)),
        cells_(ctx_, "counts",
               kFirstCount + 2 * plan_.num_node_types() +
                   int64_t{plan_.num_edge_types()}) {
    FillBytes(ctx_, cells_.span(), 0);
  }

  Request Finish(const ExcludedByType& excluded) && {
    if (job_.blanks != nullptr) FillBlanks();
    for (int type = 0; type < plan_.num_edge_types(); ++type) {
      if (!excluded[type].empty()) CountSlots(type, excluded[type]);
    }
    const std::vector<int64_t> counts = Download(ctx_, cells_.span());
    if (counts[kFailed] != 0) {
      TakeSeedsFromHost();
    } else if (!distinct_.empty()) {
      request_.num_roots = 0;
      for (const Distinct& seeds : distinct_) {
        request_.codes[seeds.type] = seeds.codes.Slice(0, counts[seeds.cell]);
        request_.num_roots += counts[seeds.cell];
      }
    }
    for (const Counted& edges : counted_) WriteSlots(edges, counts[edges.cell]);
    return std::move(request_);
  }

 private:
  enum : int64_t { kZero, kTilesFinished, kFailed, kFirstCount };

  struct Distinct {
    int type;
    Array codes;
    int64_t cell;
  };
  struct Counted {
    int type;
    ExcludedRows rows;
    int64_t cell;
  };

  Cell At(int64_t cell) const { return &cells_.span()[cell]; }

  // It lasts as long as this object.
  template <typename T>
  Span<T> Take(const char* name, int64_t count) {
    held_.push_back(ctx_.Allocate(name, count * sizeof(T), Use::kScratch));
    return {reinterpret_cast<T*>(held_.back()->data()), count};
  }

  void FillBlanks() {
    const std::vector<NegativeInputs::Group>& groups =
        job_.blanks->inputs.groups;
    for (size_t g = 0; g < groups.size(); ++g) Draw(g);
    if (plan_.options.disjoint) return;
    std::vector<NumberedEnds> numbered;
    for (int type = 0; type < plan_.num_node_types(); ++type) {
      numbered.push_back(Number(type));
    }
    for (size_t g = 0; g < groups.size(); ++g) {
      const auto labels = View(job_.blanks->label_index[g]);
      Executor::ForEach(ctx_, "write label index", labels.size(),
                        WriteLabelIndex{numbered[groups[g].src.type],
                                        numbered[groups[g].dst.type], labels});
    }
  }

  void Draw(size_t g) {
    const NegativeInputs& inputs = job_.blanks->inputs;
    const NegativeInputs::Group& group = inputs.groups[g];
    const auto labels = View(job_.blanks->label_index[g]);
    const int64_t pairs = labels.size() / 2;
    const int64_t links = job_.blanks->input_ids[g].rows();
    const auto ends = [&](const NegativeInputs::End& end, int64_t row) {
      return BlankEnds{{plan_.graph.num_nodes(end.type), end.sums, end.times},
                       NodeCodec(plan_, end.type),
                       View(request_.codes[end.type]),
                       labels.subspan(row * pairs + links, pairs - links)};
    };
    Executor::template ForEachTeam<Warp>(
        ctx_, "draw negatives", pairs - links,
        DrawNegatives{ends(group.src, 0), ends(group.dst, 1),
                      TruePairs(group.links, false),
                      TruePairs(group.edges, group.edges_by_source),
                      NegativesKey(job_.key, g),
                      inputs.options.mode == NegativeMode::kTriplet,
                      View<TimeRange>(request_.root_times),
                      reinterpret_cast<uint64_t*>(At(kFailed))});
  }

  NumberedEnds Number(int type) {
    const Span<const int64_t> ends = View(request_.codes[type]);
    const int64_t count = ends.size();
    if (count == 0) return {};
    const Array codes = NewIds(ctx_, "distinct seeds", count, Use::kScratch);
    const NodeTable table{Take<NodeTable::Entry>("seed table", 2 * count),
                          View(codes), Take<uint32_t>("node places", count)};
    FillBytes(ctx_, table.entries, 0xFF);
    const auto places = Take<uint32_t>("table places", count);
    const auto locals = Take<int64_t>("local ids", count);
    const auto in_order =
        job_.blanks->inputs.options.sort ? Sorted(ends, locals, type) : ends;
    const Cell end = At(next_cell_++);
    distinct_.push_back({type, codes, next_cell_++});
    const Bids bids{table, At(kZero), places, At(kZero), end, locals};
    const PrefixSums ranks{
        Take<int64_t>("sums", count + 1),
        Take<int64_t>("sums", PrefixSums::TilesFor(count + 1)),
        reinterpret_cast<uint64_t*>(At(kTilesFinished))};
    Executor::ForEach(ctx_, "bid for seeds", count,
                      BidForEnds{table, in_order, places, end});
    Executor::Scan(ctx_, "flag winners", ranks, FlagWinners{bids});
    Executor::ForEach(ctx_, "write local ids", count,
                      WriteLocalIds{bids, ranks, At(distinct_.back().cell)});
    return {table, ends};
  }

  Span<const int64_t> Sorted(Span<const int64_t> ends, Span<int64_t> spare,
                             int type) {
    const auto sorted = Take<int64_t>("sorted seeds", ends.size());
    CopyItems(ctx_, ends, sorted);
    FillBytes(ctx_, spare, 0);
    Executor::SortPairs(ctx_, sorted, spare, plan_.graph.num_nodes(type));
    return sorted;
  }

  void CountSlots(int type, const std::vector<RowEdge>& edges) {
    const int64_t count = std::ssize(edges);
    const Array list = Upload(
        ctx_, "excluded edges",
        Array::Borrow(edges.data(), {DType::kInt64, count, RowEdge::kFields}),
        Use::kScratch);
    held_.push_back(list.buffer());
    const ExcludedRows rows{plan_.edges[type].rows(), View<RowEdge>(list),
                            Take<int64_t>("row starts", count + 1)};
    Executor::template ForEachTeam<Warp>(ctx_, "count excluded", count + 1,
                                         CountExcluded{rows});
    Executor::ExclusiveSum(ctx_, rows.starts);
    counted_.push_back({type, rows, next_cell_});
    CopyItems(ctx_, rows.starts.subspan(count, 1), {At(next_cell_++), 1});
  }

  void WriteSlots(const Counted& edges, int64_t count) {
    Array& slots = request_.excluded[edges.type];
    slots = NewIds(ctx_, "excluded slots", count, Use::kScratch);
    Executor::template ForEachTeam<Warp>(
        ctx_, "write excluded", edges.rows.edges.size(),
        WriteExcluded{edges.rows, View(slots)});
  }

  void TakeSeedsFromHost() {
    const Drawn drawn = job_.blanks->draw_on_host();
    Request request = MakeRequest(
        job_.host, {drawn.seeds.nodes, drawn.seeds.times}, job_.key);
    request.excluded = std::move(request_.excluded);
    request_ = UploadRequest(ctx_, std::move(request));
    for (size_t g = 0; g < drawn.label_index.size(); ++g) {
      job_.blanks->label_index[g] = Upload(ctx_, "batch", drawn.label_index[g]);
    }
  }

  const RequestJob& job_;
  StreamContext& ctx_;
  const Plan& plan_;
  Request request_;
  Scratch<int64_t> cells_;
  int64_t next_cell_ = kFirstCount;
  std::vector<std::shared_ptr<Buffer>> held_;
  std::vector<Distinct> distinct_;
  std::vector<Counted> counted_;
};

}  // namespace graph::detail
