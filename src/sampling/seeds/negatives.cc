#include "sampling/seeds/negatives.h"

#include <algorithm>
#include <cmath>

#include "array/kernels.h"
#include "runtime/polling.h"
#include "sampling/graph_part.h"
#include "sampling/seeds/exactly.h"

namespace graph::detail {
namespace {

// Links are few if the graph has so many destinations for each, and in all.
constexpr int64_t kNodesPerFewLink = 32, kLeastNodesForFew = 1024;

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
          SumsOfWeights("dst_weight", group.dst_weights, num_destinations_)),
      strict_(strict),
      src_(group.src),
      dst_(group.dst) {
  if (!strict) return;
  if (num_destinations_ >
      std::max(kNodesPerFewLink * src_.rows(), kLeastNodesForFew)) {
    few_links_.emplace(dst_, src_);
  } else {
    links_ = LinkRows();
  }
  if (GraphPart::IsWhole(graph)) edges_ = graph.in_edges(edge_type_);
}

Csr NegativeSampler::LinkRows() const {
  StreamContext ctx;
  Csr rows = CooToCsr(ctx, {num_destinations_, num_sources_, dst_, src_});
  rows.edge_ids = {};
  return rows;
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
  const auto true_sources = [&](int64_t dst) {
    std::vector<int64_t> found;
    ForEachTrueRow(plan, dst, [&](auto row) {
      found.insert(found.end(), row.begin(), row.end());
    });
    return found;
  };
  const auto [v, u] = DrawFreePair(key.With(2 * kNegativeTries), destinations,
                                   sources, true_sources);
  return RequireNegative({u, v}, src);
}

NegativeInputs::Group NegativeSampler::Inputs(const Plan& plan) const {
  const std::vector<Array>& times = plan.options.time.node_times;
  NegativeInputs::Group group{{src_type_, src_sums_, times[src_type_]},
                              {dst_type_, dst_sums_, times[dst_type_]}};
  if (!strict_) return group;
  group.links =
      few_links_ ? *few_link_rows_.Get([&] { return LinkRows(); }) : links_;
  group.edges = edges_;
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
  for (const Csr* csr : {&links_, &edges_}) {
    if (!csr->indptr) continue;
    const auto bounds = View(csr->indptr).subspan(dst, 2);
    DispatchIds(csr->indices, [&](auto ids) {
      visit(ids.subspan(bounds[0], bounds[1] - bounds[0]));
    });
  }
  if (few_links_) {
    few_links_->ForEach(0, dst, [&](int64_t src) { visit(Span(&src, 1)); });
  }
  if (plan.fetched != nullptr && strict_) {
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

}  // namespace graph::detail
