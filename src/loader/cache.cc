#include "loader/cache.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "loader/writes.h"
#include "runtime/fork.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

constexpr int64_t kTrials = 8;

bool IsCacheable(const PlacedFeature& feature) {
  return feature.placement == Placement::kPinned && !feature.given.on_edges &&
         !feature.offsets && feature.table.shape().bytes() > 0;
}

// How often trials reach each node, above how many rows list it.
std::vector<int64_t> Heat(const Plan& plan, int type,
                          const CacheBuilder::Trial& trial) {
  std::vector<int64_t> heat(plan.graph.num_nodes(type));
  for (const Adjacency& adjacency : plan.edges) {
    if (adjacency.neighbor_type != type) continue;
    DispatchIds(adjacency.csr.indices, [&](auto neighbors) {
      ForEachPolled(0, neighbors.size(),
                    [&](int64_t at) { ++heat[neighbors[at]]; });
    });
  }
  for (int64_t index = 0; trial && index < kTrials; ++index) {
    const std::optional<Subgraph> subgraph = trial(index);
    if (!subgraph) break;
    for (const int64_t node : View(subgraph->nodes[type].ids)) {
      if (node >= 0) heat[node] += int64_t{1} << 28;
    }
  }
  return heat;
}

}  // namespace

bool CacheBuilder::Entry::Serves(const Feature& feature) const {
  const Array& other = feature.table;
  return table.buffer() == other.buffer() && table.data() == other.data() &&
         table.row_stride() == other.row_stride() &&
         table.rows() == other.rows() &&
         table.shape().row_bytes() == other.shape().row_bytes() &&
         Versioned::Of(feature).Follows(version);
}

void CacheBuilder::Entry::CatchUp(StreamContext& ctx, const Feature& feature) {
  std::vector<int64_t> rows;
  std::vector<int64_t> places;
  for (const int64_t row : Versioned::Of(feature).RowsSince(version)) {
    const int32_t slot = View<int32_t>(slots)[row];
    if (slot < 0) continue;
    rows.push_back(row);
    places.push_back(slot);
  }
  UploadRows(ctx, table, rows, cache.rows, places);
  version = feature.version;
}

void CacheBuilder::DropStale(const PlacedInputs& inputs) {
  std::erase_if(entries_, [&](const Entry& entry) {
    return std::ranges::none_of(inputs.features,
                                [&](const PlacedFeature& feature) {
                                  return entry.Serves(feature.given);
                                });
  });
}

CacheBuilder::Entry CacheBuilder::Fill(StreamContext& ctx,
                                       const PlacedFeature& feature,
                                       const Array& hot) {
  const Shape shape = feature.table.shape();
  std::vector<int32_t> slots(shape.rows, -1);
  ForEachPolled(0, hot.rows(), [&](int64_t slot) {
    slots[View(hot)[slot]] = static_cast<int32_t>(slot);
  });
  const Array host_slots = Array::Copy(slots);
  return {feature.given.table,
          feature.given.version,
          host_slots,
          {Upload(ctx, "cache map", host_slots, Use::kLasting),
           GatherRows(ctx, feature.table,
                      Upload(ctx, "hot rows", hot, Use::kScratch), {},
                      Use::kLasting),
           HitCounters(ctx, shape.row_bytes())}};
}

void CacheBuilder::Build(StreamContext& ctx, PlacedInputs& inputs,
                         int64_t bytes, const Trial& trial) {
  double total = 0;
  for (const PlacedFeature& feature : inputs.features) {
    if (IsCacheable(feature))
      total += static_cast<double>(feature.table.shape().bytes());
  }
  const auto count_for = [&](const PlacedFeature& feature) -> int64_t {
    if (!IsCacheable(feature)) return 0;
    const Shape shape = feature.table.shape();
    const auto share =
        static_cast<int64_t>(static_cast<double>(bytes) *
                             (static_cast<double>(shape.bytes()) / total));
    return std::min<int64_t>(
        {(share - 4 * shape.rows) / shape.row_bytes(), shape.rows, INT32_MAX});
  };
  // The caches that stay are found first, so that the others' memory is free.
  std::vector<Entry> old = std::exchange(entries_, {});
  for (PlacedFeature& feature : inputs.features) {
    const auto entry = std::ranges::find_if(old, [&](const Entry& some) {
      return some.Serves(feature.given) &&
             some.cache.rows.rows() == count_for(feature);
    });
    if (entry == old.end()) continue;
    entry->CatchUp(ctx, feature.given);
    feature.cache = entries_.emplace_back(*entry).cache;
  }
  old.clear();
  for (PlacedFeature& feature : inputs.features) {
    const int64_t count = count_for(feature);
    if (count <= 0 || feature.cache.rows) continue;
    const Array& ranking = Ranking(*inputs.host, feature.given.type, trial);
    feature.cache =
        entries_.emplace_back(Fill(ctx, feature, ranking.Slice(0, count)))
            .cache;
  }
  ctx.Wait();
}

const Array& CacheBuilder::Ranking(const Plan& plan, int node_type,
                                   const Trial& trial) {
  Array& ranking = rankings_[node_type];
  if (ranking) return ranking;
  const std::vector<int64_t> heat = Heat(plan, node_type, trial);
  std::vector<int64_t> nodes(heat.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  int64_t calls = 0;
  std::stable_sort(nodes.begin(), nodes.end(),
                   PollingLess(calls, [&](int64_t a, int64_t b) {
                     return heat[a] > heat[b];
                   }));
  return ranking = Array::Copy(nodes);
}

Array CacheBuilder::HitCounters(StreamContext& ctx, int64_t row_bytes) {
  if (const auto found = hits_.find(row_bytes); found != hits_.end()) {
    return found->second;
  }
  Array counters =
      NewIds(ctx, "cache hits", RowCache::kCounters, Use::kLasting);
  FillBytes(ctx, View(counters), 0);
  ctx.Wait();
  const auto lock = LockShared();
  return hits_[row_bytes] = counters;
}

std::pair<int64_t, int64_t> CacheBuilder::ReadHits(StreamContext& ctx) const {
  std::map<int64_t, Array> all;
  {
    const auto lock = LockShared();
    all = hits_;
  }
  int64_t hits = 0;
  int64_t bytes = 0;
  for (const auto& [row_bytes, counters] : all) {
    for (const int64_t count : Download(ctx, View(counters))) {
      hits += count;
      bytes += count * row_bytes;
    }
  }
  return {hits, bytes};
}

}  // namespace graph::detail
