#include "loader/setup.h"

#include <algorithm>
#include <numeric>

#include "array/cpu/paged.h"
#include "array/encodings.h"
#include "loader/residence.h"
#include "runtime/host_memory.h"

namespace graph::detail {

namespace {

// Stored ids cost a scattered read for each pick, and room on a card.
void DropUnreadEdgeIds(Setup& setup) {
  for (int type = 0; type < setup.placed.num_edge_types(); ++type) {
    if (std::ranges::any_of(setup.features, [&](const PlacedFeature& feature) {
          return feature.given.on_edges && feature.given.type == type;
        })) {
      continue;
    }
    setup.without_ids.push_back(type);
    Adjacency& adjacency = setup.placed.edges[type];
    const bool sampler_reads_them =
        (adjacency.times && !adjacency.times_on_nodes) ||
        setup.placed.options.subgraph == SubgraphKind::kBidirectional;
    if (!sampler_reads_them) adjacency.csr.edge_ids = {};
  }
}

}  // namespace

// What is placed as one: the topology's arrays, or a table.
struct Placer::Item {
  std::vector<Array*> arrays;
  uint64_t version = 0;
  Placement wish = Placement::kAuto;
  Placement choice = Placement::kAuto;

  // Those not on the card yet, or all of them for a null device.
  int64_t Bytes(std::optional<Device> device = {}) const {
    int64_t bytes = 0;
    for (const Array* array : arrays) {
      if (device &&
          FindResident(*device, *array, version, Placement::kDevice)) {
        continue;
      }
      bytes += array->shape().bytes();
    }
    return bytes;
  }

  // Changes nothing, and returns false, if `choice` cannot be had.
  bool Move(Lane& lane) const {
    if (choice == Placement::kHost) return true;
    std::vector<Array> moved;
    for (const Array* array : arrays) {
      moved.push_back(array->device().is_cpu()
                          ? MakeResident(lane, *array, version, choice)
                          : *array);
      if (!moved.back()) return false;
    }
    for (size_t i = 0; i < arrays.size(); ++i) *arrays[i] = moved[i];
    return true;
  }

  // Moves the arrays, and if the wish was kAuto, settles for less as needed.
  void MoveOrSettle(Lane& lane) {
    if (wish != Placement::kAuto) {
      if (Move(lane)) return;
      Fail<OutOfMemory>("the driver refused to pin ", Bytes() >> 20,
                        " MiB of host memory; place it 'host' or 'auto'");
    }
    for (;; choice = choice == Placement::kDevice ? Placement::kPinned
                                                  : Placement::kHost) {
      try {
        if (Move(lane)) return;
      } catch (const OutOfMemory&) {
        // The next placement needs less.
      }
    }
  }
};

Setup MakeSetup(const Sampler& sampler, const std::vector<Feature>& features,
                const LoaderOptions& options) {
  const Device device = options.device;
  Setup setup{sampler.plan(), *sampler.plan()};
  const Graph& graph = setup.host->graph;
  for (const Feature& feature : features) {
    const Array& table = feature.table;
    const int64_t rows = feature.on_edges ? graph.num_edges(feature.type)
                                          : graph.num_nodes(feature.type);
    GRAPH_CHECK_ARG(table && table.rows() == rows, "a table has ", table.rows(),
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
    setup.features.push_back({feature, Placement::kHost, table});
  }
  if (!options.edge_ids) DropUnreadEdgeIds(setup);
  return setup;
}

std::vector<Array> Placer::Reusable(Device device, Setup& setup) {
  std::vector<Array> found;
  const auto look = [&](const Array& array, uint64_t version) {
    for (const Placement placement : {Placement::kDevice, Placement::kPinned}) {
      found.push_back(FindResident(device, array, version, placement));
    }
  };
  setup.placed.ForEachArray([&](Array& array) { look(array, 0); });
  for (const PlacedFeature& feature : setup.features) {
    look(feature.table, feature.given.version);
  }
  return found;
}

// The topology comes first, as its reads are the most scattered; then the
// tables, smallest first. Half of what is free is left to the model, and half
// of the host's memory stays unlocked.
void Placer::Choose(Lane& lane, std::vector<Item>& items) const {
  std::vector<Item*> order;
  for (Item& item : items) order.push_back(&item);
  std::stable_sort(order.begin() + 1, order.end(),
                   [](Item* a, Item* b) { return a->Bytes() < b->Bytes(); });
  auto card = static_cast<int64_t>(lane.backend().FreeBytes() / 2);
  auto host = static_cast<int64_t>(TotalHostBytes() / 2);
  for (Item* item : order) {
    const int64_t bytes = item->Bytes(lane.device());
    item->choice = item->wish != Placement::kAuto        ? item->wish
                   : bytes <= std::max<int64_t>(card, 0) ? Placement::kDevice
                   : bytes <= host                       ? Placement::kPinned
                                                         : Placement::kHost;
    if (item->choice == Placement::kDevice && !item->arrays.empty() &&
        item->arrays[0]->device().is_cpu()) {
      card -= bytes;
    }
    if (item->choice == Placement::kPinned) host -= bytes;
  }
}

void Placer::Place(Lane& lane, Setup& setup) {
  std::vector<Item> items{{{}, 0, topology_}};
  setup.placed.ForEachArray([&](Array& a) { items[0].arrays.push_back(&a); });
  for (PlacedFeature& feature : setup.features) {
    items.push_back({{&feature.table},
                     feature.given.version,
                     feature.table.device().is_cpu() ? feature.given.placement
                                                     : Placement::kDevice});
  }
  std::vector<std::pair<int64_t, Placement>> asked;
  for (const Item& item : items) asked.emplace_back(item.Bytes(), item.wish);
  if (asked == asked_) {
    for (size_t i = 0; i < items.size(); ++i) items[i].choice = chosen_[i];
  } else {
    Choose(lane, items);
  }

  Item& topology = items[0];
  for (size_t i = 1; i < items.size(); ++i) {
    items[i].MoveOrSettle(lane);
    setup.features[i - 1].placement = items[i].choice;
    if (items[i].choice != Placement::kHost) continue;
    GRAPH_CHECK_ARG(
        topology_ == Placement::kAuto || topology_ == Placement::kHost,
        "a table is placed 'host', so the CPU needs each batch's ids and must "
        "sample; place the topology 'host' or 'auto'");
    topology.choice = Placement::kHost;
  }
  topology.MoveOrSettle(lane);
  setup.topology = topology.choice;
  if (setup.topology != Placement::kHost) setup.placed.device = lane.device();

  asked_ = std::move(asked);
  chosen_.clear();
  for (const Item& item : items) chosen_.push_back(item.choice);
}

}  // namespace graph::detail
