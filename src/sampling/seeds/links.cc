// Links as seeds. The seeds are the ends of the links and of their negatives:
// group by group, the sources and then the destinations. In a disjoint batch
// each end has a tree of its own, and otherwise each node appears once.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "array/kernels.h"
#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/seeds/negatives.h"

namespace graph {
namespace detail {
namespace {

// A batch's links and negatives of one group.
struct Pairs {
  std::vector<int64_t> src, dst;
  std::vector<int64_t> link;  // The place in the batch of the pair's link.
};

// Gives the ends their local ids.
class EndNumbering {
 public:
  EndNumbering(int num_types, bool disjoint)
      : lists_(num_types), locals_(num_types), disjoint_(disjoint) {}

  int64_t Add(int type, int64_t node, const Array& times = {},
              int64_t item = 0) {
    if (disjoint_) return lists_.Add(type, node, times, item);
    PollAt(num_ends_++);
    const auto [entry, fresh] = locals_[type].try_emplace(node);
    if (fresh) entry->second = lists_.Add(type, node, times, item);
    return entry->second;
  }
  Seeds Finish() const { return lists_.Finish(); }

 private:
  SeedLists lists_;
  std::vector<std::unordered_map<int64_t, int64_t>> locals_;
  bool disjoint_;
  int64_t num_ends_ = 0;
};

class LinkSource : public Source {
 public:
  LinkSource(const Graph& graph, const std::vector<LinkGroup>& groups,
             LinkOptions options)
      : Source(graph), options_(options) {
    GRAPH_CHECK_ARG(
        options.amount >= 0 && options.amount <= INT32_MAX &&
            (!triplets() || options.amount == std::floor(options.amount)),
        "the amount of negatives is ", options.amount,
        "; use 0 to 2^31 - 1, and a whole number for triplets");
    for (const LinkGroup& given : groups) {
      LinkGroup group = given;
      const int64_t count = given.src.rows();
      CopyEnds("", group, count);
      group.times = CopyTimes(given.times, count, groups[0].times);
      for (Exclusion& exclusion : group.exclusions) {
        CopyEnds("the excluded ", exclusion, count);
        if (!exclusion.ids) continue;
        exclusion.ids =
            CopyColumn("the excluded ids", exclusion.ids, count,
                       graph.num_edges(exclusion.edge_type), "edges");
      }
      negatives_.emplace_back(graph, group,
                              options.strict && options.amount > 0);
      group.src_weights = group.dst_weights = {};
      groups_.push_back(std::move(group));
      bounds_.Append(count);
    }
  }

  int64_t Size(int64_t) const override { return bounds_.total(); }

  Drawn Draw(const Plan& plan, Span<const int64_t> positions,
             BatchKey key) const override {
    return DrawLinks(plan, positions, key);
  }

  Drawn DrawWithBlanks(const Plan& plan, Span<const int64_t> positions,
                       BatchKey) const override {
    return DrawLinks(plan, positions, std::nullopt);
  }

  std::optional<NegativeInputs> Negatives(const Plan& plan) const override {
    if (options_.amount == 0) return {};
    NegativeInputs inputs{this, options_};
    for (const NegativeSampler& sampler : negatives_) {
      inputs.groups.push_back(sampler.Inputs(plan));
    }
    return inputs;
  }

  bool ExcludesById(int edge_type) const override {
    for (const LinkGroup& group : groups_) {
      for (const Exclusion& edges : group.exclusions) {
        if (edges.edge_type == edge_type && edges.ids) return true;
      }
    }
    return false;
  }

 private:
  // Without a key, it leaves blanks.
  Drawn DrawLinks(const Plan& plan, Span<const int64_t> positions,
                  std::optional<BatchKey> key) const {
    const auto items = bounds_.Split(positions);
    std::vector<Pairs> pairs;
    for (size_t g = 0; g < groups_.size(); ++g) {
      pairs.push_back(DrawPairs(plan, g, items[g], key));
    }
    const bool each_apart = plan.options.disjoint || !key;
    EndNumbering ends(graph().num_node_types(), each_apart);
    if (options_.sort && !each_apart) AddSorted(pairs, ends);
    Drawn drawn;
    for (size_t g = 0; g < groups_.size(); ++g) {
      drawn.input_ids.push_back(Array::Copy(items[g]));
      drawn.label_index.push_back(Number(groups_[g], items[g], pairs[g], ends));
    }
    drawn.seeds = ends.Finish();
    for (size_t g = 0; g < groups_.size(); ++g) {
      Exclude(groups_[g], items[g], drawn.seeds.excluded);
    }
    return drawn;
  }

  bool triplets() const { return options_.mode == NegativeMode::kTriplet; }

  static Array CopyColumn(const std::string& name, const Array& ids,
                          int64_t count, int64_t limit, const char* things) {
    GRAPH_CHECK_ARG(ids.rows() == count, name, " has ", ids.rows(),
                    " entries; give one for each of the ", count, " links");
    return CopyChecked(name, ids, limit, things);
  }

  template <typename Edges>
  void CopyEnds(const std::string& prefix, Edges& edges, int64_t count) const {
    const Graph& g = graph();
    edges.src = CopyColumn(prefix + "src", edges.src, count,
                           g.num_nodes(g.src_type(edges.edge_type)), "nodes");
    edges.dst = CopyColumn(prefix + "dst", edges.dst, count,
                           g.num_nodes(g.dst_type(edges.edge_type)), "nodes");
  }

  Pairs DrawPairs(const Plan& plan, size_t g, const std::vector<int64_t>& items,
                  std::optional<BatchKey> batch) const {
    const LinkGroup& group = groups_[g];
    GRAPH_CHECK_ARG(!plan.temporal || group.times,
                    "the sampler uses time, but the links have none; give each "
                    "link a time");
    const int64_t count = std::ssize(items);
    const double extra =
        std::ceil(options_.amount * static_cast<double>(count));
    RequireHostMemory(128 * extra, "the batch");
    Pairs pairs;
    const auto add = [&](int64_t src, int64_t dst, int64_t link) {
      PollAt(std::ssize(pairs.src));
      pairs.src.push_back(src);
      pairs.dst.push_back(dst);
      pairs.link.push_back(link);
    };
    for (int64_t i = 0; i < count; ++i) {
      add(View(group.src)[items[i]], View(group.dst)[items[i]], i);
    }
    const Key key = batch ? NegativesKey(*batch, g) : Key();
    for (int64_t i = 0; i < static_cast<int64_t>(extra); ++i) {
      const int64_t link =
          triplets() ? i / static_cast<int64_t>(options_.amount) : i % count;
      if (!batch) {
        add(0, 0, link);
        continue;
      }
      const int64_t latest =
          group.times
              ? RangeAt(plan, TimeColumn(group.times)[items[link]]).latest
              : INT64_MAX;
      const auto [src, dst] = negatives_[g].Draw(
          plan, key.With(i), triplets() ? pairs.src[link] : -1, latest);
      add(src, dst, link);
    }
    return pairs;
  }

  void AddSorted(const std::vector<Pairs>& pairs, EndNumbering& ends) const {
    std::vector<std::pair<int, int64_t>> all;
    for (size_t g = 0; g < groups_.size(); ++g) {
      const int type = groups_[g].edge_type;
      for (const int64_t u : pairs[g].src)
        all.emplace_back(graph().src_type(type), u);
      for (const int64_t v : pairs[g].dst)
        all.emplace_back(graph().dst_type(type), v);
    }
    SortPolled(all);
    for (const auto& [type, node] : all) ends.Add(type, node);
  }

  Array Number(const LinkGroup& group, const std::vector<int64_t>& items,
               const Pairs& pairs, EndNumbering& ends) const {
    const int src_type = graph().src_type(group.edge_type);
    const int dst_type = graph().dst_type(group.edge_type);
    const int64_t count = std::ssize(pairs.link);
    std::vector<int64_t> locals;
    for (int64_t i = 0; i < count; ++i) {
      // A triplet's negative shares the source, and the tree, of its link.
      locals.push_back(triplets() && i >= std::ssize(items)
                           ? locals[pairs.link[i]]
                           : ends.Add(src_type, pairs.src[i], group.times,
                                      items[pairs.link[i]]));
    }
    for (int64_t i = 0; i < count; ++i) {
      locals.push_back(
          ends.Add(dst_type, pairs.dst[i], group.times, items[pairs.link[i]]));
    }
    return Array::Borrow(locals.data(), {DType::kInt64, 2, count}).Clone();
  }

  static void Exclude(const LinkGroup& group, const std::vector<int64_t>& items,
                      std::vector<ExcludedEdge>& excluded) {
    for (const Exclusion& edges : group.exclusions) {
      for (const int64_t item : items) {
        PollAt(std::ssize(excluded));
        excluded.push_back({edges.edge_type, View(edges.src)[item],
                            View(edges.dst)[item],
                            edges.ids ? View(edges.ids)[item] : -1});
      }
    }
  }

  LinkOptions options_;
  std::vector<LinkGroup> groups_;
  std::vector<NegativeSampler> negatives_;
  GroupBounds bounds_;
};

}  // namespace
}  // namespace detail

SeedSource SeedSource::Links(const Graph& graph,
                             const std::vector<LinkGroup>& groups,
                             LinkOptions options) {
  return SeedSource(
      std::make_shared<detail::LinkSource>(graph, groups, options));
}

}  // namespace graph
