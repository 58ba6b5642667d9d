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

// Running sums of integer weights, as NegativeEnd takes them.
Array SumsOfWeights(const char* name, const Array& weights, int64_t count) {
  if (!weights) return {};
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
  StreamContext ctx;
  Array sums = NewIds(ctx, "weight sums", count, Use::kLasting);
  const auto out = View<uint64_t>(sums);
  ForEachPolled(0, count, [&](int64_t node) {
    const double weight = values[node];
    if (weight > 0) {
      sum += 1 + static_cast<uint64_t>(std::ldexp(weight / largest, bits));
    }
    out[node] = sum;
  });
  return sums;
}

}  // namespace

NegativeSampler::NegativeSampler(const Graph& graph, const LinkGroup& group,
                                 bool strict)
    : edge_type_(group.edge_type),
      src_type_(graph.src_type(group.edge_type)),
      dst_type_(graph.dst_type(group.edge_type)),
      num_sources_(graph.num_nodes(src_type_)),
      num_destinations_(graph.num_nodes(dst_type_)),
      src_sums_(SumsOfWeights("src_weight", group.src_weights, num_sources_)),
      dst_sums_(
          SumsOfWeights("dst_weight", group.dst_weights, num_destinations_)) {
  if (!strict) return;
  StreamContext ctx;
  Csr links =
      CooToCsr(ctx, {num_destinations_, num_sources_, group.dst, group.src});
  links.edge_ids = {};
  true_edges_ = {links};
  if (GraphPart::IsWhole(graph))
    true_edges_.push_back(graph.in_edges(edge_type_));
}

NodePair NegativeSampler::Draw(const Plan& plan, Key key, int64_t src,
                               int64_t latest) const {
  const std::vector<Array>& times = plan.options.time.node_times;
  NegativeEnd sources(num_sources_, src_sums_, times[src_type_]);
  NegativeEnd destinations(num_destinations_, dst_sums_, times[dst_type_]);
  sources.fixed = src;
  sources.latest = destinations.latest = latest;
  const NodePair pair =
      DrawByRejection(key, sources, destinations,
                      [&](int64_t u, int64_t v) { return IsTrue(plan, u, v); });
  if (pair.dst >= 0) return pair;
  return DrawExactly(plan, key.With(2 * kNegativeTries), sources, destinations);
}

NegativeInputs::Group NegativeSampler::Inputs(const Plan& plan) const {
  const std::vector<Array>& times = plan.options.time.node_times;
  NegativeInputs::Group group{{src_type_, src_sums_, times[src_type_]},
                              {dst_type_, dst_sums_, times[dst_type_]}};
  if (true_edges_.empty()) return group;
  group.links = true_edges_[0];
  group.edges = true_edges_.at(1);
  // The sampler's rows serve, whichever way they run, if its graph is ours.
  const Csr& sampled = plan.edges[edge_type_].csr;
  const auto are_ours = [&](const Csr& rows) {
    return rows.indptr.data() == group.edges.indptr.data() &&
           rows.indices.data() == group.edges.indices.data();
  };
  if (sampled.indptr && are_ours(plan.graph.in_edges(edge_type_))) {
    group.edges_by_source = !are_ours(sampled);
    group.edges = sampled;
  }
  return group;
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

NodePair NegativeSampler::DrawExactly(const Plan& plan, Key key,
                                      const NegativeEnd& sources,
                                      const NegativeEnd& destinations) const {
  Poll();
  uint64_t all_sources = 0;
  ForEachPolled(0, sources.size,
                [&](int64_t u) { all_sources += sources.Weight(u); });
  const int64_t dst =
      DrawByMass(key.With(0), destinations.size, [&](int64_t v) {
        if (destinations.Weight(v) == 0) return __uint128_t{0};
        uint64_t free = all_sources;
        for (const int64_t u : TrueSources(plan, v)) free -= sources.Weight(u);
        return static_cast<__uint128_t>(free) * destinations.Weight(v);
      });
  GRAPH_CHECK_ARG(
      dst >= 0, "there is no negative",
      sources.fixed >= 0 ? Join(" from node ", sources.fixed) : "",
      ": every pair that weights and times allow is a true edge; turn strict "
      "off to allow those");
  const std::vector<int64_t> taken = TrueSources(plan, dst);
  const int64_t src = DrawByMass(key.With(1), sources.size, [&](int64_t u) {
    return std::binary_search(taken.begin(), taken.end(), u)
               ? 0
               : sources.Weight(u);
  });
  // Only a write to the node times between the two passes could leave none.
  GRAPH_CHECK_ARG(src >= 0, "the node times changed while a batch was drawn");
  return {src, dst};
}

}  // namespace graph::detail
