#include "graph/loader.h"

#include "bindings/options.h"

namespace graph::bindings {
namespace {

std::optional<Batch> Next(Epoch& epoch, uintptr_t stream) {
  std::optional<Batch> batch = [&] {
    const LongCall call;
    while (!epoch.WaitFor(std::chrono::milliseconds(50))) detail::Poll();
    return epoch.Next(AsStream(stream));
  }();
  // A handler that closes the epoch and then raises looks like its end.
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return batch;
}

Batch Get(const Loader& loader, int64_t epoch, int64_t index,
          uintptr_t stream) {
  const LongCall call;
  return loader.Get(epoch, index, AsStream(stream));
}

Batch Sample(const Loader& loader, const SeedSource& seeds, int64_t epoch,
             int64_t index, uintptr_t stream) {
  const LongCall call;
  return loader.Sample(seeds, epoch, index, AsStream(stream));
}

void BindResults(py::module_& module) {
  py::class_<Subgraph::Nodes>(module, "NodeSet")
      .def_readonly("ids", &Subgraph::Nodes::ids)
      .def_readonly("roots", &Subgraph::Nodes::roots)
      // A small batch would feel each Array wrapped only to be found absent.
      .def_property_readonly(
          "has_roots", [](const Subgraph::Nodes& n) { return bool{n.roots}; })
      .def_readonly("mask", &Subgraph::Nodes::mask)
      .def_readonly("times", &Subgraph::Nodes::times)
      .def_readonly("per_hop", &Subgraph::Nodes::per_hop);
  py::class_<Subgraph::Edges>(module, "EdgeSet")
      .def_readonly("index", &Subgraph::Edges::index)
      .def_readonly("indices", &Subgraph::Edges::indices)
      .def_readonly("indptr", &Subgraph::Edges::indptr)
      .def_readonly("mask", &Subgraph::Edges::mask)
      .def_readonly("visits", &Subgraph::Edges::visits)
      .def_readonly("weights", &Subgraph::Edges::weights)
      .def_readonly("ids", &Subgraph::Edges::ids)
      .def_readonly("per_hop", &Subgraph::Edges::per_hop);
  py::class_<Batch>(module, "Batch")
      .def_property_readonly("nodes",
                             [](const Batch& b) { return b.subgraph.nodes; })
      .def_property_readonly("edges",
                             [](const Batch& b) { return b.subgraph.edges; })
      .def_property_readonly("walks",
                             [](const Batch& b) { return b.subgraph.walks; })
      .def_property_readonly(
          "has_walks", [](const Batch& b) { return bool{b.subgraph.walks}; })
      .def_readonly("index", &Batch::index)
      .def_readonly("input_ids", &Batch::input_ids)
      .def_readonly("label_index", &Batch::label_index)
      .def_readonly("link_extras", &Batch::link_extras)
      .def_readonly("features", &Batch::features)
      .def_readonly("feature_offsets", &Batch::feature_offsets)
      .def_readonly("distinct_ids", &Batch::distinct_ids)
      .def_readonly("inverse", &Batch::inverse)
      .def_readonly("aggregated", &Batch::aggregated);
  py::class_<Placements>(module, "Placements")
      .def_readonly("topology", &Placements::topology)
      .def_readonly("features", &Placements::features);
  py::class_<LoaderStats>(module, "LoaderStats")
      .def_readonly("batches", &LoaderStats::batches)
      .def_readonly("seeds_seconds", &LoaderStats::seeds_seconds)
      .def_readonly("sample_seconds", &LoaderStats::sample_seconds)
      .def_readonly("gather_seconds", &LoaderStats::gather_seconds)
      .def_readonly("transfer_seconds", &LoaderStats::transfer_seconds)
      .def_readonly("wait_seconds", &LoaderStats::wait_seconds)
      .def_readonly("bytes_moved", &LoaderStats::bytes_moved)
      .def_readonly("cache_lookups", &LoaderStats::cache_lookups)
      .def_readonly("cache_hits", &LoaderStats::cache_hits);
}

void BindOptions(py::module_& module) {
  py::enum_<Placement>(module, "Placement")
      .value("auto", Placement::kAuto)
      .value("device", Placement::kDevice)
      .value("pinned", Placement::kPinned)
      .value("host", Placement::kHost);
  py::enum_<CacheFill>(module, "CacheFill")
      .value("degree", CacheFill::kDegree)
      .value("presample", CacheFill::kPresample);
  py::enum_<Encoding>(module, "Encoding")
      .value("float16", Encoding::kFloat16)
      .value("bfloat16", Encoding::kBFloat16)
      .value("float8_e4m3fn", Encoding::kFloat8E4M3)
      .value("float8_e5m2", Encoding::kFloat8E5M2)
      .value("int8", Encoding::kInt8)
      .value("uint8", Encoding::kUInt8);
  py::enum_<Reduction>(module, "Reduction")
      .value("mean", Reduction::kMean)
      .value("sum", Reduction::kSum)
      .value("max", Reduction::kMax);
  py::enum_<EdgeLayout>(module, "EdgeLayout")
      .value("coo", EdgeLayout::kCoo)
      .value("csc", EdgeLayout::kCsc);
  Options<Aggregation>(module, "Aggregation")
      .Field("reduction", &Aggregation::reduction)
      .Field("encoding", &Aggregation::encoding);
  Options<Feature::Write>(module, "Write")
      .Field("version", &Feature::Write::version)
      .Field("rows", &Feature::Write::rows);
  Options<Feature>(module, "Feature")
      .Field("table", &Feature::table)
      .Field("type", &Feature::type)
      .Field("on_edges", &Feature::on_edges)
      .Field("placement", &Feature::placement)
      .Field("version", &Feature::version)
      .Field("widen", &Feature::widen)
      .Field("offsets", &Feature::offsets)
      .Field("aggregate", &Feature::aggregate)
      .Field("writes", &Feature::writes);
  Options<LoaderOptions>(module, "LoaderOptions")
      .Field("batch_size", &LoaderOptions::batch_size)
      .Field("shuffle", &LoaderOptions::shuffle)
      .Field("drop_last", &LoaderOptions::drop_last)
      .Field("random_seed", &LoaderOptions::random_seed)
      .Field("num_workers", &LoaderOptions::num_workers)
      .Field("prefetch", &LoaderOptions::prefetch)
      .Field("device", &LoaderOptions::device)
      .Field("allocator", &LoaderOptions::allocator)
      .Field("topology", &LoaderOptions::topology)
      .Field("cache_bytes", &LoaderOptions::cache_bytes)
      .Field("cache_fill", &LoaderOptions::cache_fill)
      .Field("edge_ids", &LoaderOptions::edge_ids)
      .Field("distinct", &LoaderOptions::distinct)
      .Field("pad", &LoaderOptions::pad);
  Options<Schedule>(module, "Schedule")
      .Field("epoch", &Schedule::epoch)
      .Field("first", &Schedule::first)
      .Field("step", &Schedule::step)
      .Field("positions", &Schedule::positions)
      .Field("offsets", &Schedule::offsets)
      .Field("count", &Schedule::count);
}

}  // namespace

void BindLoader(py::module_& module) {
  BindResults(module);
  BindOptions(module);
  py::class_<Epoch>(module, "Epoch")
      .def("next", &Next)
      .def("close", &Epoch::Close, ReleasesGil());
  py::class_<Loader>(module, "Loader")
      .def(py::init([](const Sampler& sampler, const SeedSource& seeds,
                       const std::vector<Feature>& features,
                       const LoaderOptions& options) {
        const LongCall call;
        return Loader(sampler, seeds, features, options);
      }))
      .def("size", &Loader::size)
      .def(
          "begin",
          [](const Loader& loader, const Schedule& schedule, uintptr_t stream) {
            return loader.Begin(schedule, AsStream(stream));
          },
          ReleasesGil())
      .def("get", &Get)
      .def("sample", &Sample)
      .def("update", &Loader::Update, ReleasesGil())
      .def("set_layout", &detail::SetLayout)
      .def("placements", &Loader::placements)
      .def("stats", &Loader::stats, ReleasesGil());
}

}  // namespace graph::bindings
