// Negatives are drawn by rejection. Where that keeps failing, one pass over the
// graph draws from the same distribution exactly, or finds that it is empty.
#include "sampling/seeds/negatives.h"

#include <algorithm>
#include <cmath>

#include "array/kernels.h"
#include "runtime/polling.h"
#include "sampling/graph_part.h"

namespace graph::detail {
namespace {

constexpr int kTries = 256;

// Draws from [0, count) in proportion to `mass_of`; -1 if all masses are zero.
template <typename MassOf>
int64_t DrawByMass(Key key, int64_t count, MassOf mass_of) {
  std::vector<__uint128_t> sums;
  sums.reserve(count);
  __uint128_t total = 0;
  ForEachPolled(0, count,
                [&](int64_t i) { sums.push_back(total += mass_of(i)); });
  if (total == 0) return -1;
  const __uint128_t target =
      (total >> 64) * key.bits() +
      MultiplyHigh(static_cast<uint64_t>(total), key.bits());
  return std::upper_bound(sums.begin(), sums.end(), target) - sums.begin();
}

}  // namespace

NodeWeights::NodeWeights(const char* name, const Array& weights, int64_t count)
    : count_(count) {
  if (!weights) return;
  const Array copy = weights.Clone();
  const auto values = copy.values<double>();
  GRAPH_CHECK_ARG(std::ssize(values) == count, name, " has ", values.size(),
                  " entries; give one for each of the ", count, " nodes");
  double largest = 0;
  for (int64_t node = 0; node < count; ++node) {
    PollAt(node);
    GRAPH_CHECK_ARG(values[node] >= 0 && std::isfinite(values[node]), name, "[",
                    node, "] is ", values[node],
                    "; weights must be finite and not negative");
    largest = std::max(largest, values[node]);
  }
  GRAPH_CHECK_ARG(largest > 0, name, " is all zeros; give some node a weight");
  const int bits = 62 - BitWidth(count);
  uint64_t sum = 0;
  sums_.reserve(count);
  for (const double weight : values) {
    PollAt(std::ssize(sums_));
    if (weight > 0) {
      sum += 1 + static_cast<uint64_t>(std::ldexp(weight / largest, bits));
    }
    sums_.push_back(sum);
  }
}

uint64_t NodeWeights::operator[](int64_t node) const {
  return sums_.empty() ? 1 : sums_[node] - (node > 0 ? sums_[node - 1] : 0);
}

int64_t NodeWeights::Draw(Key key) const {
  if (sums_.empty()) return key.Below(count_);
  const uint64_t target = key.Below(sums_.back());
  return PartitionPoint(0, count_,
                        [&](int64_t i) { return sums_[i] <= target; });
}

// The nodes that one end of a negative may be.
class NegativeSampler::End {
 public:
  End(const NodeWeights& weights, const Array& times, int64_t latest,
      int64_t fixed)
      : weights_(weights), times_(times), latest_(latest), fixed_(fixed) {}

  int64_t size() const { return weights_.size(); }
  int64_t fixed() const { return fixed_; }
  int64_t Propose(Key key) const {
    return fixed_ >= 0 ? fixed_ : weights_.Draw(key);
  }
  uint64_t Weight(int64_t node) const {
    if (fixed_ >= 0) return node == fixed_;
    return times_ && TimeColumn(times_)[node] > latest_ ? 0 : weights_[node];
  }

 private:
  const NodeWeights& weights_;
  const Array& times_;
  int64_t latest_, fixed_;
};

NegativeSampler::NegativeSampler(const Graph& graph, const LinkGroup& group,
                                 bool strict)
    : edge_type_(group.edge_type),
      src_type_(graph.src_type(group.edge_type)),
      dst_type_(graph.dst_type(group.edge_type)),
      src_weights_("src_weight", group.src_weights, graph.num_nodes(src_type_)),
      dst_weights_("dst_weight", group.dst_weights,
                   graph.num_nodes(dst_type_)) {
  if (!strict) return;
  StreamContext ctx;
  Csr links = CooToCsr(
      ctx, {dst_weights_.size(), src_weights_.size(), group.dst, group.src});
  links.edge_ids = {};
  true_edges_ = {links};
  if (GraphPart::IsWhole(graph))
    true_edges_.push_back(graph.in_edges(edge_type_));
}

NegativeSampler::Pair NegativeSampler::Draw(const Plan& plan, Key key,
                                            int64_t src, int64_t latest) const {
  const std::vector<Array>& times = plan.options.time.node_times;
  const End sources(src_weights_, times[src_type_], latest, src);
  const End destinations(dst_weights_, times[dst_type_], latest, -1);
  for (uint64_t attempt = 0; attempt < kTries; ++attempt) {
    const int64_t u = sources.Propose(key.With(2 * attempt));
    const int64_t v = destinations.Propose(key.With(2 * attempt + 1));
    if (sources.Weight(u) > 0 && destinations.Weight(v) > 0 &&
        !IsTrue(plan, u, v)) {
      return {u, v};
    }
  }
  return DrawExactly(plan, key.With(uint64_t{2} * kTries), sources,
                     destinations);
}

template <typename Visit>
void NegativeSampler::ForEachTrueRow(const Plan& plan, int64_t dst,
                                     Visit visit) const {
  for (const Csr& csr : true_edges_) {
    const auto bounds = View(csr.indptr).subspan(dst, 2);
    DispatchIds(csr.indices, [&](auto ids) {
      visit(ids.subspan(bounds[0], bounds[1] - bounds[0]));
    });
  }
  if (plan.fetched != nullptr && !true_edges_.empty()) {
    visit(plan.fetched->Sources(edge_type_, dst));
  }
}

bool NegativeSampler::IsTrue(const Plan& plan, int64_t src, int64_t dst) const {
  bool found = false;
  ForEachTrueRow(plan, dst, [&](auto row) {
    PollFor(row.size());
    found = found || std::find(row.begin(), row.end(), src) != row.end();
  });
  return found;
}

std::vector<int64_t> NegativeSampler::TrueSources(const Plan& plan,
                                                  int64_t dst) const {
  std::vector<int64_t> found;
  ForEachTrueRow(plan, dst, [&](auto row) {
    found.insert(found.end(), row.begin(), row.end());
  });
  SortPolled(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

NegativeSampler::Pair NegativeSampler::DrawExactly(
    const Plan& plan, Key key, const End& sources,
    const End& destinations) const {
  Poll();
  uint64_t all_sources = 0;
  ForEachPolled(0, sources.size(),
                [&](int64_t u) { all_sources += sources.Weight(u); });
  const int64_t dst =
      DrawByMass(key.With(0), destinations.size(), [&](int64_t v) {
        if (destinations.Weight(v) == 0) return __uint128_t{0};
        uint64_t free = all_sources;
        for (const int64_t u : TrueSources(plan, v)) free -= sources.Weight(u);
        return static_cast<__uint128_t>(free) * destinations.Weight(v);
      });
  GRAPH_CHECK_ARG(
      dst >= 0, "there is no negative",
      sources.fixed() >= 0 ? Join(" from node ", sources.fixed()) : "",
      ": every pair that weights and times allow is a true edge; turn strict "
      "off to allow those");
  const std::vector<int64_t> taken = TrueSources(plan, dst);
  const int64_t src = DrawByMass(key.With(1), sources.size(), [&](int64_t u) {
    return std::binary_search(taken.begin(), taken.end(), u)
               ? 0
               : sources.Weight(u);
  });
  // Only a write to the node times between the two passes could leave none.
  GRAPH_CHECK_ARG(src >= 0, "the node times changed while a batch was drawn");
  return {src, dst};
}

}  // namespace graph::detail
