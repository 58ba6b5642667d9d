// Links as seeds. The seeds are the ends of the links and of their negatives:
// group by group, the sources, the destinations and any shared pool. In a
// disjoint batch each end has a tree of its own, and otherwise each node
// appears once.
#include <algorithm>
#include <unordered_map>

#include "array/kernels.h"
#include "runtime/polling.h"
#include "sampling/seeds/group_negatives.h"

namespace graph {
namespace detail {
namespace {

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
      : Source(graph), options_(CheckLinkOptions(options, groups)) {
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
      negatives_.emplace_back(graph, group, options_);
      group.src_weights = group.dst_weights = group.negatives = {};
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
    for (const GroupNegatives& negatives : negatives_) {
      if (!negatives.AreAllRandom()) return {};
      inputs.groups.push_back(negatives.random().Inputs(plan));
    }
    return inputs;
  }

  void Prepare(const Plan& plan) const override {
    for (const GroupNegatives& negatives : negatives_) {
      if (!negatives.AreAllRandom()) negatives.Draw(plan, {}, Key());
    }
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
      pairs.push_back(negatives_[g].Draw(
          plan, items[g],
          key ? std::optional(NegativesKey(*key, g)) : std::nullopt));
    }
    const bool each_apart = plan.options.disjoint || !key;
    EndNumbering ends(graph().num_node_types(), each_apart);
    if (options_.sort && !each_apart) AddSorted(pairs, ends);
    Drawn drawn;
    for (size_t g = 0; g < groups_.size(); ++g) {
      drawn.input_ids.push_back(Array::Copy(items[g]));
      drawn.label_index.push_back(Number(groups_[g], items[g], pairs[g], ends));
      if (pairs[g].chosen || pairs[g].shared) {
        drawn.link_extras.push_back(
            Extras(groups_[g], items[g], pairs[g], drawn.label_index[g], ends));
      }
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

  void AddSorted(const std::vector<Pairs>& pairs, EndNumbering& ends) const {
    std::vector<std::pair<int, int64_t>> all;
    for (size_t g = 0; g < groups_.size(); ++g) {
      const int type = groups_[g].edge_type;
      for (const int64_t u : pairs[g].src)
        all.emplace_back(graph().src_type(type), u);
      const auto add_destinations = [&](const std::vector<int64_t>& nodes) {
        for (const int64_t v : nodes) {
          if (v >= 0) all.emplace_back(graph().dst_type(type), v);
        }
      };
      add_destinations(pairs[g].dst);
      if (const auto& shared = pairs[g].shared) add_destinations(shared->nodes);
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
      // A negative that is missing repeats the destination of its link.
      locals.push_back(pairs.dst[i] < 0
                           ? locals[count + pairs.link[i]]
                           : ends.Add(dst_type, pairs.dst[i], group.times,
                                      items[pairs.link[i]]));
    }
    return Array::Borrow(locals.data(), {DType::kInt64, 2, count}).Clone();
  }

  LinkExtras Extras(const LinkGroup& group, const std::vector<int64_t>& items,
                    const Pairs& pairs, const Array& label_index,
                    EndNumbering& ends) const {
    LinkExtras extras;
    (options_.historical > 0 ? extras.historical : extras.hard) = pairs.chosen;
    if (!pairs.shared) return extras;
    const SharedColumns& shared = *pairs.shared;
    const auto destinations = View(label_index.Row(1));
    const int type = graph().dst_type(group.edge_type);
    std::vector<int64_t> locals;
    for (int64_t i = 0; i < std::ssize(shared.nodes); ++i) {
      locals.push_back(i < shared.num_own
                           ? destinations[i]
                           : ends.Add(type, shared.nodes[i], group.times,
                                      items[shared.earliest]));
    }
    extras.shared_index = Array::Copy(locals);
    extras.shared_is_positive = shared.is_positive;
    extras.shared_log_q = shared.log_q;
    return extras;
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
  std::vector<GroupNegatives> negatives_;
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
