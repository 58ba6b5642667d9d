#include "sampling/seeds/shared_negatives.h"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

// Finds the columns that hold a node. Most nodes are in none, which a filter
// tells without a search.
class ColumnFinder {
 public:
  explicit ColumnFinder(const std::vector<int64_t>& nodes) {
    ForEachPolled(0, std::ssize(nodes), [&](int64_t column) {
      sorted_.emplace_back(nodes[column], column);
      filter_.set(Slot(nodes[column]));
    });
    SortPolled(sorted_);
  }

  void Mark(int64_t node, Span<uint8_t> row) const {
    if (!filter_[Slot(node)]) return;
    const int64_t size = std::ssize(sorted_);
    const int64_t first = PartitionPoint(
        0, size, [&](int64_t at) { return sorted_[at].first < node; });
    for (int64_t at = first; at < size && sorted_[at].first == node; ++at) {
      PollAt(at - first);
      row[sorted_[at].second] = 1;
    }
  }

 private:
  static constexpr int kBits = 17;

  static size_t Slot(uint64_t node) {
    return node * 0x9E3779B97F4A7C15 >> (64 - kBits);
  }

  std::bitset<size_t{1} << kBits> filter_;
  std::vector<std::pair<int64_t, int64_t>> sorted_;
};

Array MaskTruePairs(const KnownPairs* known, const BatchLinks& links,
                    const std::vector<int64_t>& nodes) {
  // Reading this many of a source's edges costs about as much as one search.
  constexpr int64_t kEdgesPerSearch = 16;
  const int64_t width = std::ssize(nodes);
  const Shape shape{DType::kUInt8, links.size(), width};
  RequireHostMemory(
      static_cast<double>(links.size()) * static_cast<double>(width),
      "the mask of shared negatives");
  Array mask(AllocateHost(shape.bytes()), shape);
  const ColumnFinder columns(nodes);
  for (int64_t i = 0; i < links.size(); ++i) {
    PollAtRow(i, width);
    const auto row = View<uint8_t>(mask).subspan(i * width, width);
    const int64_t src = links.src[i], time = links.times[i];
    std::fill(row.begin(), row.end(), 0);
    if (known == nullptr) {
      columns.Mark(links.dst[i], row);
    } else if (known->Degree(src) > kEdgesPerSearch * width) {
      ForEachPolled(0, width, [&](int64_t column) {
        row[column] = known->Has(src, nodes[column], time);
      });
    } else {
      known->ForEachDestination(src, time,
                                [&](int64_t node) { columns.Mark(node, row); });
    }
  }
  return mask;
}

}  // namespace

SharedNegatives::SharedNegatives(const LinkGroup& group,
                                 const LinkOptions& options)
    : options_(options) {
  if (!options.in_batch) return;
  const int64_t count = group.dst.rows();
  RequireHostMemory(40.0 * static_cast<double>(count), "the links' odds");
  std::vector<std::pair<int64_t, int64_t>> all;
  all.reserve(count);
  ForEachPolled(0, count, [&](int64_t i) {
    all.emplace_back(group.times ? TimeColumn(group.times)[i] : 0,
                     View(group.dst)[i]);
  });
  SortPolled(all);
  ForEachPolled(0, count, [&](int64_t i) {
    if (i > 0 && all[i] == all[i - 1]) return;
    destinations_.push_back(all[i]);
    links_before_.push_back(i);
  });
  links_before_.push_back(count);
}

double SharedNegatives::ShareOf(int64_t time, int64_t node) const {
  const auto before = [&](int64_t dst) {
    const std::pair entry(time, dst);
    return links_before_[PartitionPoint(
        0, std::ssize(destinations_),
        [&](int64_t at) { return destinations_[at] < entry; })];
  };
  return static_cast<double>(before(node + 1) - before(node)) /
         static_cast<double>(before(INT64_MAX) - before(0));
}

SharedColumns SharedNegatives::Draw(const Plan& plan, const CandidateEnd& end,
                                    const KnownPairs* known,
                                    const BatchLinks& links, Key key) const {
  SharedColumns columns;
  const int64_t pool = links.size() > 0 ? options_.shared : 0;
  RequireHostMemory(128.0 * static_cast<double>(pool), "the batch");
  int64_t time = 0;
  if (links.size() > 0) {
    const auto [first, last] = std::ranges::minmax_element(links.times);
    GRAPH_CHECK_ARG(!options_.in_batch || *first == *last,
                    "in_batch is on, but the links of a batch differ in time, "
                    "so the earlier ones would see the future; give each batch "
                    "one time, or draw a pool with shared");
    columns.earliest = first - links.times.begin();
    time = *first;
  }
  if (options_.in_batch) columns.nodes = links.dst;
  columns.num_own = std::ssize(columns.nodes);

  Population population = end.Open(plan, options_.appeared);
  if (population.At(time).total_weight() == 0) {
    population = end.Open(plan, false);
  }
  const Candidates drawn = population.At(time);
  GRAPH_CHECK_ARG(pool == 0 || drawn.total_weight() > 0,
                  "there is no shared negative: no node with a weight is as "
                  "early as the batch's first link");
  ForEachPolled(0, pool, [&](int64_t i) {
    columns.nodes.push_back(drawn.Node(drawn.ranks.Propose(key.With(i))));
  });

  std::vector<float> log_q;
  ForEachPolled(0, std::ssize(columns.nodes), [&](int64_t column) {
    const int64_t node = columns.nodes[column], rank = drawn.Rank(node);
    double expected = 0;
    if (pool > 0 && rank < drawn.ranks.size) {
      expected = static_cast<double>(pool) *
                 static_cast<double>(drawn.ranks.Weight(rank)) /
                 static_cast<double>(drawn.total_weight());
    }
    if (options_.in_batch) {
      expected = std::fma(links.size(), ShareOf(time, node), expected);
    }
    log_q.push_back(static_cast<float>(std::log(expected)));
  });
  columns.log_q = Array::Copy(log_q);
  columns.is_positive = MaskTruePairs(known, links, columns.nodes);
  return columns;
}

}  // namespace graph::detail
