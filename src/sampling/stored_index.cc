#include "sampling/stored_index.h"

#include <algorithm>

#include "array/cpu/paged.h"
#include "array/kernels.h"
#include "runtime/polling.h"
#include "sampling/lazy_index.h"

namespace graph::detail {
namespace {

Adjacency AdjacencyOfRun(Csr run) {
  run.num_rows = run.indptr.rows() - 1;
  run.num_cols = INT64_MAX;
  StreamContext ctx;
  CheckCsr(ctx, run);
  return {0, 0, std::move(run)};
}

bool FitsEdges(const Array& index, const Csr& csr) {
  return index.dtype() == DType::kInt64 && index.is_contiguous() &&
         index.shape().cols == Shape::kVector &&
         index.rows() == csr.indices.rows();
}

template <typename Holds>
bool HoldsForRows(const Csr& csr, const Array& index, Holds holds) {
  if (!FitsEdges(index, csr)) return false;
  const auto indptr = View(csr.indptr);
  const auto entries = View<const uint64_t>(index);
  return FindPolled(0, csr.num_rows, [&](int64_t row) {
           return !holds(
               entries.subspan(indptr[row], indptr[row + 1] - indptr[row]));
         }) < 0;
}

// In each row the coarse times rise, and every offset is there once.
bool IsTimeIndex(const Csr& csr, const Array& by_time, bool& in_time_order) {
  in_time_order = true;
  std::vector<uint8_t> seen;
  return HoldsForRows(csr, by_time, [&](Span<const uint64_t> row) {
    seen.assign(row.size(), 0);
    for (int64_t i = 0; i < row.size(); ++i) {
      PollAt(i);
      const auto offset = static_cast<uint32_t>(row[i]);
      if (offset >= row.size() || seen[offset]++ != 0) return false;
      in_time_order &= offset == i;
      if (i > 0 && row[i] >> 32 < row[i - 1] >> 32) return false;
    }
    return true;
  });
}

// Each weight has the form that Rows describes, and a row's sum fits 63 bits.
bool IsWeightIndex(const Csr& csr, const Array& sums, bool& has_zeros) {
  return HoldsForRows(csr, sums, [&](Span<const uint64_t> row) {
    const uint64_t mask = (uint64_t{1} << Rows::CountBits(row.size())) - 1;
    uint64_t before = 0;
    for (int64_t i = 0; i < row.size(); ++i) {
      PollAt(i);
      const uint64_t weight = row[i] - before;
      if (row[i] < before || (weight != 0 && (weight & mask) != 1))
        return false;
      has_zeros |= weight == 0;
      before = row[i];
    }
    return before <= INT64_MAX;
  });
}

void RequireSound(bool sound, const Array& index, const char* what,
                  int edge_type) {
  const std::string_view store = StoreOf(index);
  GRAPH_CHECK_ARG(
      sound, "the store ", store.empty() ? "that was opened" : store,
      " is damaged: edge type ", edge_type, " has an impossible index of ",
      what, "; build it again with gl.build_index");
}

// The same for a matrix and its transpose, if `ends` swaps its arguments.
template <typename Ends>
uint64_t SumOverEdges(const Csr& csr, Ends ends) {
  const auto indptr = View(csr.indptr);
  const Ids cols(csr.indices), ids(csr.edge_ids);
  uint64_t sum = 0;
  ForEachPolled(0, csr.num_rows, [&](int64_t row) {
    ForEachPolled(indptr[row], indptr[row + 1], [&](int64_t at) {
      sum += ends(row, cols[at]).With(ids.OrPosition(at)).bits();
    });
  });
  return sum;
}

}  // namespace

Array TimeIndexOfRun(const Csr& run, const Array& times,
                     const Array& extremes) {
  Adjacency adjacency = AdjacencyOfRun(run);
  CheckTimes("time", times, run.indices.rows(), IsFloat(extremes.dtype()));
  IndexTimes(adjacency, extremes, false);  // For the clock.
  adjacency.lazy = nullptr;
  adjacency.times = times;
  return BuildOnHost({adjacency}).by_time;
}

Array WeightIndexOfRun(const Csr& run, const Array& weights,
                       const Array& by_time) {
  Adjacency adjacency = AdjacencyOfRun(run);
  GRAPH_CHECK_ARG(
      !by_time || IsTimeIndex(adjacency.csr, by_time, adjacency.in_time_order),
      "by_time is no index of these rows");
  adjacency.by_time = by_time;
  IndexWeights(adjacency, weights, "");
  return adjacency.lazy->OnHost().sums;
}

void AdoptIndex(Adjacency& adjacency, const StoredIndex& stored,
                int edge_type) {
  GRAPH_CHECK_ARG(
      static_cast<bool>(stored.by_time) == (adjacency.lazy != nullptr),
      "a stored index needs by_time exactly if there are times");
  EdgeIndex index{stored.by_time, stored.sums};
  if (stored.by_time) {
    RequireSound(
        IsTimeIndex(adjacency.csr, stored.by_time, index.in_time_order),
        stored.by_time, "times", edge_type);
  }
  if (stored.sums) {
    RequireSound(IsWeightIndex(adjacency.csr, stored.sums, adjacency.has_zeros),
                 stored.sums, "weights", edge_type);
    adjacency.has_weights = !stored.of_mask;
  }
  adjacency.lazy = std::make_shared<LazyIndex>(std::move(index));
}

void CheckIsTranspose(const Csr& in, const Csr& out) {
  const auto key = [](int64_t src, int64_t dst) {
    return Key().With(src).With(dst);
  };
  int64_t last_src = -1, last_dst = 0;
  bool sorted = true;
  const uint64_t sum = SumOverEdges(out, [&](int64_t src, int64_t dst) {
    sorted &= src != last_src || dst >= last_dst;
    last_src = src;
    last_dst = dst;
    return key(src, dst);
  });
  GRAPH_CHECK_ARG(sorted, "the out-edges are out of order");
  GRAPH_CHECK_ARG(
      sum == SumOverEdges(
                 in, [&](int64_t dst, int64_t src) { return key(src, dst); }),
      "the out-edges are not those of the graph");
}

}  // namespace graph::detail
