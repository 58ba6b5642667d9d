#include "sampling/seeds/group_negatives.h"

#include <algorithm>
#include <cmath>

#include "runtime/host_memory.h"
#include "sampling/seeds/distinct_draws.h"
#include "sampling/seeds/stream_negatives.h"

namespace graph::detail {
namespace {

// Parts of a group's key. Random negative i has part i.
constexpr uint64_t kSharePart = uint64_t{1} << 63;
constexpr uint64_t kChosenPart = kSharePart + 1, kPoolPart = kSharePart + 2;
constexpr uint64_t kWalksPart = kSharePart + 3;

Array CopyGiven(const Array& given, int64_t count, int64_t num_nodes) {
  GRAPH_CHECK_ARG(
      given.shape().cols != Shape::kVector &&
          (given.dtype() == DType::kInt32 || given.dtype() == DType::kInt64),
      "the given negatives are not a matrix of ids; give a row for each link");
  GRAPH_CHECK_ARG(given.rows() == count, "negatives has ", given.rows(),
                  " rows; give one for each of the ", count, " links");
  Array copy = given.Clone();
  DispatchIds(copy, [&](auto ids) {
    const int64_t at = FindPolled(0, ids.size(), [&](int64_t i) {
      return ids[i] < -1 || ids[i] >= num_nodes;
    });
    if (at < 0) return;
    Fail<std::out_of_range>("negatives holds ", ids[at], " in row ",
                            at / given.shape().cols, "; use ids below ",
                            num_nodes, ", or -1 for none");
  });
  return copy;
}

// `share` of `amount`, rounded up or down at random so that its mean is exact.
int64_t DrawShare(Key key, double share, double amount) {
  const auto fixed = static_cast<int64_t>(std::ldexp(share * amount, 32));
  return (fixed + key.Below(uint64_t{1} << 32)) >> 32;
}

}  // namespace

LinkOptions CheckLinkOptions(LinkOptions options,
                             const std::vector<LinkGroup>& groups) {
  const bool given = std::ranges::any_of(
      groups, [](const LinkGroup& group) { return bool{group.negatives}; });
  const bool shares = options.shared > 0 || options.in_batch;
  if (given || shares || options.historical > 0 || options.hard.share > 0) {
    options.mode = NegativeMode::kTriplet;
  }
  options.events |= options.historical > 0 || options.appeared ||
                    (shares && !groups.empty() && groups[0].times);
  GRAPH_CHECK_ARG(options.amount >= 0 && options.amount <= INT32_MAX &&
                      (options.mode != NegativeMode::kTriplet ||
                       options.amount == std::floor(options.amount)),
                  "the amount of negatives is ", options.amount,
                  "; use 0 to 2^31 - 1, and a whole number for triplets");
  GRAPH_CHECK_ARG(!options.undirected || options.events,
                  "undirected is given, but the links are no stream of events; "
                  "give the graph its edges both ways instead");
  GRAPH_CHECK_ARG(!given || options.amount == 0, "the amount of negatives is ",
                  options.amount, ", but they are given; leave it at 0");
  GRAPH_CHECK_ARG(options.historical >= 0 && options.historical <= 1,
                  "historical is ", options.historical, "; use 0 to 1");
  GRAPH_CHECK_ARG(options.hard.share >= 0 && options.hard.share <= 1,
                  "the share of hard negatives is ", options.hard.share,
                  "; use 0 to 1");
  GRAPH_CHECK_ARG(options.shared >= 0 && options.shared <= INT32_MAX,
                  "shared is ", options.shared, "; use 0 to 2^31 - 1");
  for (const LinkGroup& group : groups) {
    GRAPH_CHECK_ARG(!options.events || group.times,
                    "the sampler or the negatives use time, but the links have "
                    "none; give each link a time");
    GRAPH_CHECK_ARG(options.hard.share == 0 || !group.times,
                    "the links have times, but the walks of hard negatives "
                    "would go into their future; use historical ones");
  }
  return options;
}

GroupNegatives::GroupNegatives(const Graph& graph, const LinkGroup& group,
                               const LinkOptions& options)
    : graph_(graph),
      group_{group.src, group.dst, group.edge_type, group.times},
      options_(options),
      random_(graph, group,
              options.strict && options.amount > 0 && !options.events),
      src_(group.edge_type, LinkSide::kSource, random_.src_sums()),
      dst_(group.edge_type, LinkSide::kDestination, random_.dst_sums()) {
  if (group.negatives) {
    group_.negatives =
        CopyGiven(group.negatives, group.src.rows(),
                  graph.num_nodes(graph.dst_type(group.edge_type)));
  }
  if (options.shared > 0 || options.in_batch) shared_.emplace(group, options);
  if (options.hard.share > 0) {
    hard_.emplace(graph, group.edge_type, options.hard);
  }
  if (NeedsKnownPairs()) known_links_ = KnownLinks(graph, group, options);
}

bool GroupNegatives::AreAllRandom() const {
  return !group_.negatives && !options_.events && !shared_ && !hard_;
}

bool GroupNegatives::NeedsKnownPairs() const {
  return options_.historical > 0 ||
         (options_.strict &&
          (shared_ || hard_ || (options_.events && options_.amount > 0)));
}

int64_t GroupNegatives::TimeOf(int64_t item) const {
  return group_.times ? TimeColumn(group_.times)[item] : 0;
}

int64_t GroupNegatives::LinkOf(int64_t nth, int64_t count) const {
  return options_.mode == NegativeMode::kTriplet
             ? nth / static_cast<int64_t>(options_.amount)
             : nth % count;
}

Pairs GroupNegatives::Draw(const Plan& plan, const std::vector<int64_t>& items,
                           std::optional<Key> key) const {
  const Array& edge_times = plan.options.time.edge_times[group_.edge_type];
  GRAPH_CHECK_ARG(!plan.temporal || group_.times,
                  "the sampler uses time, but the links have none; give each "
                  "link a time");
  GRAPH_CHECK_ARG(edge_times || !(options_.historical > 0 || options_.appeared),
                  "historical and appeared need the times of the edges of the "
                  "links' type; give the sampler edge times");
  const int64_t count = std::ssize(items);
  const double extra = std::ceil(options_.amount * static_cast<double>(count));
  RequireHostMemory(128 * extra, "the batch");
  Pairs pairs;
  for (int64_t i = 0; i < count; ++i) {
    pairs.Add({View(group_.src)[items[i]], View(group_.dst)[items[i]]}, i);
  }
  if (group_.negatives) AddGiven(items, pairs);
  for (int64_t i = 0; i < static_cast<int64_t>(extra); ++i) {
    pairs.Add({0, 0}, LinkOf(i, count));
  }
  if (!key) return pairs;

  std::optional<KnownPairs> known;
  if (NeedsKnownPairs()) {
    known.emplace(graph_, group_, options_, known_links_, edge_times);
  }
  const KnownPairs* avoided = known && options_.strict ? &*known : nullptr;
  if (hard_ || options_.historical > 0) {
    Choose(plan, known ? &*known : nullptr, items, *key, pairs);
  }
  if (options_.amount > 0) DrawRandom(plan, avoided, items, *key, pairs);
  if (shared_) {
    BatchLinks links{{pairs.src.begin(), pairs.src.begin() + count},
                     {pairs.dst.begin(), pairs.dst.begin() + count},
                     {}};
    for (const int64_t item : items) links.times.push_back(TimeOf(item));
    pairs.shared =
        shared_->Draw(plan, dst_, avoided, links, key->With(kPoolPart));
  }
  return pairs;
}

void GroupNegatives::AddGiven(const std::vector<int64_t>& items,
                              Pairs& pairs) const {
  const int64_t width = group_.negatives.shape().cols;
  RequireHostMemory(128.0 * static_cast<double>(std::ssize(items) * width),
                    "the batch");
  DispatchIds(group_.negatives, [&](auto ids) {
    for (int64_t i = 0; i < std::ssize(items); ++i) {
      for (const int64_t dst : ids.subspan(items[i] * width, width)) {
        pairs.Add({pairs.src[i], dst}, i);
      }
    }
  });
}

void GroupNegatives::Choose(const Plan& plan, const KnownPairs* known,
                            const std::vector<int64_t>& items, Key key,
                            Pairs& pairs) const {
  const int64_t count = std::ssize(items);
  const auto width = static_cast<int64_t>(options_.amount);
  const double share = hard_ ? options_.hard.share : options_.historical;
  std::vector<uint8_t> chosen(count * width);
  // `node_at(i)` is one of `size` nodes, or -1 where that may not be chosen.
  const auto choose = [&](int64_t link, int64_t size, auto node_at) {
    PollAt(link);
    const int64_t wanted =
        DrawShare(key.With(kSharePart).With(link), share, options_.amount);
    int64_t nth = link * width;
    for (const int64_t dst : DrawDistinct(key.With(kChosenPart).With(link),
                                          size, wanted, node_at)) {
      pairs.src[count + nth] = pairs.src[link];
      pairs.dst[count + nth] = dst;
      chosen[nth++] = 1;
    }
  };
  if (hard_) {
    const NegativeEnd all(random_.dst_sums().rows(), random_.dst_sums(), {});
    hard_->Rank(
        key.With(kWalksPart), SpanOf(pairs.src).subspan(0, count),
        [&](int64_t link, int64_t node) {
          return all.Weight(node) > 0 && node != pairs.dst[link] &&
                 !(known && known->Has(pairs.src[link], node, 0));
        },
        [&](int64_t link, Span<const int64_t> nodes) {
          choose(link, nodes.size(), [&](int64_t i) { return nodes[i]; });
        });
  } else if (known) {
    const auto partners = plan.link_indexes->PartnersOf(
        plan, group_.edge_type, CountsBothWays(graph_, group_, options_));
    for (int64_t link = 0; link < count; ++link) {
      const int64_t src = pairs.src[link], time = TimeOf(items[link]);
      const auto met = partners->Before(src, time);
      choose(link, met.size(), [&](int64_t i) {
        return known->Has(src, met[i].node, time) ? -1 : met[i].node;
      });
    }
  }
  pairs.chosen =
      Array::Borrow(chosen.data(), {DType::kUInt8, count, width}).Clone();
}

void GroupNegatives::DrawRandom(const Plan& plan, const KnownPairs* avoided,
                                const std::vector<int64_t>& items, Key key,
                                Pairs& pairs) const {
  std::optional<StreamNegatives> stream;
  if (options_.events) stream.emplace(plan, src_, dst_, options_, avoided);
  const int64_t count = std::ssize(items);
  const auto chosen = View<uint8_t>(pairs.chosen);
  for (int64_t i = 0; i < std::ssize(pairs.link) - count; ++i) {
    PollAt(i);
    if (!chosen.empty() && chosen[i]) continue;
    const int64_t link = pairs.link[count + i], time = TimeOf(items[link]);
    const int64_t src =
        options_.mode == NegativeMode::kTriplet ? pairs.src[link] : -1;
    const NodePair pair =
        stream ? stream->Draw(key.With(i), src, time)
               : random_.Draw(
                     plan, key.With(i), src,
                     group_.times ? RangeAt(plan, time).latest : INT64_MAX);
    pairs.src[count + i] = pair.src;
    pairs.dst[count + i] = pair.dst;
  }
}

}  // namespace graph::detail
