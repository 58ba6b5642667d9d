#include "loader/placed_inputs.h"

#include <algorithm>
#include <numeric>

#include "array/cpu/paged.h"
#include "array/encodings.h"
#include "array/ragged.h"
#include "loader/residence.h"
#include "sampling/lazy_index.h"
#include "sampling/method.h"

namespace graph::detail {

namespace {

// Stored ids cost a scattered read for each pick, and room on a GPU.
void DropUnreadEdgeIds(PlacedInputs& inputs) {
  std::vector<bool> has_table(inputs.placed.num_edge_types());
  for (const PlacedFeature& feature : inputs.features) {
    if (feature.given.on_edges) has_table[feature.given.type] = true;
  }
  for (int type = 0; type < inputs.placed.num_edge_types(); ++type) {
    if (has_table[type]) continue;
    inputs.without_ids.push_back(type);
    if (inputs.host->method->ReadsEdgeIds(*inputs.host, type)) continue;
    inputs.placed.edges[type].csr.edge_ids = {};
  }
}

}  // namespace

// What is placed as one: the topology's arrays, or a table.
struct Placer::Item {
  std::vector<Array*> arrays;
  const Feature* feature = nullptr;
  Placement wish = Placement::kAuto;
  Placement choice = Placement::kAuto;
  Plan* plan = nullptr;  // The topology's, whose indexes are not in `arrays`.

  Versioned Source(const Array& array) const {
    const bool is_table = feature != nullptr && &array == arrays[0];
    return is_table ? Versioned::Of(*feature) : Versioned{array};
  }

  // Those not on the GPU yet, or all of them for a null device.
  int64_t Bytes(std::optional<Device> device = {}) const {
    int64_t bytes = 0;
    for (const Array* array : arrays) {
      if (device && FindResident(*device, Source(*array), Placement::kDevice)) {
        continue;
      }
      bytes += array->shape().bytes();
    }
    if (plan == nullptr) return bytes;
    for (const Adjacency& adjacency : plan->edges) {
      if (!adjacency.lazy || (device && adjacency.lazy->FindOn(*device)))
        continue;
      bytes += adjacency.lazy->bytes();
    }
    return bytes;
  }

  // Changes nothing, and returns false, if `choice` cannot be had.
  bool Move(StreamContext& ctx) const {
    if (plan == nullptr) return MoveArrays(ctx, arrays);
    Plan moved = *plan;
    if (choice != Placement::kDevice) IndexOnHost(moved);
    std::vector<Array*> all;
    moved.ForEachArray([&](Array& array) { all.push_back(&array); });
    if (!MoveArrays(ctx, all)) return false;
    if (choice == Placement::kDevice) IndexOnGpu(ctx, moved, Sharing::kShared);
    *plan = std::move(moved);
    return true;
  }

  bool MoveArrays(StreamContext& ctx, const std::vector<Array*>& some) const {
    if (choice == Placement::kHost) return true;
    const PinLimit limit =
        wish == Placement::kAuto ? PinLimit::kFairShare : PinLimit::kNone;
    std::vector<Array> moved;
    for (const Array* array : some) {
      moved.push_back(array->device().is_cpu()
                          ? MakeResident(ctx, Source(*array), choice, limit)
                          : *array);
      if (!moved.back()) return false;
    }
    for (size_t i = 0; i < some.size(); ++i) *some[i] = moved[i];
    return true;
  }

  // Moves the arrays, and if the wish was kAuto, settles for less as needed.
  void MoveOrSettle(StreamContext& ctx) {
    if (wish != Placement::kAuto) {
      if (Move(ctx)) return;
      Fail<OutOfMemory>("the driver refused to pin ", Bytes() >> 20,
                        " MiB of host memory; place it 'host' or 'auto'");
    }
    for (;; choice = choice == Placement::kDevice ? Placement::kPinned
                                                  : Placement::kHost) {
      try {
        if (Move(ctx)) return;
      } catch (const OutOfMemory&) {
        // The next placement needs less, but the host's is the last.
        if (choice == Placement::kHost) throw;
      }
    }
  }
};

PlacedInputs MakeInputs(const Sampler& sampler,
                        const std::vector<Feature>& features,
                        const LoaderOptions& options) {
  const Device device = options.device;
  PlacedInputs inputs{sampler.plan(), *sampler.plan()};
  const Graph& graph = inputs.host->graph;
  for (const Feature& feature : features) {
    const Array& table = feature.table;
    const int64_t rows = feature.on_edges ? graph.num_edges(feature.type)
                                          : graph.num_nodes(feature.type);
    if (feature.offsets) CheckRagged({table, feature.offsets}, rows);
    GRAPH_CHECK_ARG(table && (feature.offsets || table.rows() == rows),
                    "a table has ", table.rows(),
                    " rows; it needs one for each of the ", rows,
                    feature.on_edges ? " edges" : " nodes");
    GRAPH_CHECK_ARG(table.device().is_cpu() || table.device() == device,
                    "a table is on ", table.device().name(),
                    " and the loader's device is ", device.name(),
                    "; move the table, or change device");
    GRAPH_CHECK_ARG(
        !feature.widen ||
            table.shape().row_bytes() % BytesOf(*feature.widen) == 0,
        "a table to widen has rows of ", table.shape().row_bytes(),
        " bytes; 16-bit numbers need an even count");
    NoteVersion(table, feature.version);
    inputs.features.push_back(
        {feature, Placement::kHost, table, {}, feature.offsets});
  }
  inputs.distinct = options.distinct;
  if (!options.edge_ids) DropUnreadEdgeIds(inputs);
  return inputs;
}

std::vector<std::shared_ptr<Buffer>> Placer::Reusable(Device device,
                                                      PlacedInputs& inputs) {
  std::vector<std::shared_ptr<Buffer>> found;
  const auto look = [&](const Versioned& source) {
    for (const Placement placement : {Placement::kDevice, Placement::kPinned}) {
      found.push_back(FindResident(device, source, placement));
    }
  };
  inputs.placed.ForEachArray([&](Array& array) { look({array}); });
  for (const Adjacency& adjacency : inputs.placed.edges) {
    if (!adjacency.lazy) continue;
    if (const auto index = adjacency.lazy->FindOn(device)) {
      found.insert(found.end(),
                   {index->by_time.buffer(), index->sums.buffer()});
    }
    if (!adjacency.lazy->is_on_host()) continue;
    const EdgeIndex& index = adjacency.lazy->OnHost();
    for (const Array& array : {index.by_time, index.sums}) look({array});
  }
  for (const PlacedFeature& feature : inputs.features) {
    look(Versioned::Of(feature.given));
    if (feature.offsets) look({feature.offsets});
  }
  return found;
}

// The topology comes first, as its reads are the most scattered; then the
// tables, smallest first. Half of what is free is left to the model. Whether
// the rest may be pinned shows when it is tried.
void Placer::Choose(StreamContext& ctx, std::vector<Item>& items) const {
  std::vector<Item*> order;
  for (Item& item : items) order.push_back(&item);
  std::stable_sort(order.begin() + 1, order.end(),
                   [](Item* a, Item* b) { return a->Bytes() < b->Bytes(); });
  auto gpu = static_cast<int64_t>(ctx.backend().FreeBytes() / 2);
  for (Item* item : order) {
    const int64_t bytes = item->Bytes(ctx.device());
    item->choice = item->wish != Placement::kAuto       ? item->wish
                   : bytes <= std::max<int64_t>(gpu, 0) ? Placement::kDevice
                                                        : Placement::kPinned;
    if (item->choice == Placement::kDevice && !item->arrays.empty() &&
        item->arrays[0]->device().is_cpu()) {
      gpu -= bytes;
    }
  }
}

void Placer::Place(StreamContext& ctx, PlacedInputs& inputs) {
  std::vector<Item> items{{{}, nullptr, topology_}};
  items[0].plan = &inputs.placed;
  inputs.placed.ForEachArray([&](Array& a) { items[0].arrays.push_back(&a); });
  for (PlacedFeature& feature : inputs.features) {
    items.push_back({{&feature.table},
                     &feature.given,
                     feature.table.device().is_cpu() ? feature.given.placement
                                                     : Placement::kDevice});
    if (feature.offsets) items.back().arrays.push_back(&feature.offsets);
  }
  std::vector<std::pair<int64_t, Placement>> asked;
  for (const Item& item : items) asked.emplace_back(item.Bytes(), item.wish);
  if (asked == asked_) {
    for (size_t i = 0; i < items.size(); ++i) items[i].choice = chosen_[i];
  } else {
    Choose(ctx, items);
  }

  Item& topology = items[0];
  for (size_t i = 1; i < items.size(); ++i) {
    items[i].MoveOrSettle(ctx);
    inputs.features[i - 1].placement = items[i].choice;
    if (items[i].choice != Placement::kHost) continue;
    GRAPH_CHECK_ARG(
        topology_ == Placement::kAuto || topology_ == Placement::kHost,
        "a table is placed 'host', so the CPU needs each batch's ids and must "
        "sample; place the topology 'host' or 'auto'");
    topology.choice = Placement::kHost;
  }
  topology.MoveOrSettle(ctx);
  inputs.topology = topology.choice;
  if (inputs.topology != Placement::kHost) inputs.placed.device = ctx.device();

  asked_ = std::move(asked);
  chosen_.clear();
  for (const Item& item : items) chosen_.push_back(item.choice);
}

}  // namespace graph::detail
