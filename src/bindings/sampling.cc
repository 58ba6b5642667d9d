// Structs of options are built positionally, in the order of their members.
#include "bindings/bindings.h"
#include "graph/saint.h"
#include "sampling/fingerprint.h"

namespace graph::bindings {
namespace {

using Arrays = std::vector<Array>;

void BindGraph(py::module_& module) {
  py::class_<EdgeList>(module, "EdgeList")
      .def(py::init<Array, Array, int, int, std::string>());
  py::class_<Relation>(module, "Relation").def(py::init<Csr, int, int>());
  py::class_<Graph>(module, "Graph")
      .def_static(
          "from_edges",
          py::overload_cast<std::vector<int64_t>, const std::vector<EdgeList>&>(
              &Graph::FromEdges),
          ReleasesGil())
      .def_static("from_csc", &Graph::FromCsc, ReleasesGil())
      .def_static("adopt", &Graph::Adopt)
      .def("num_nodes", &Graph::num_nodes)
      .def("num_edges", &Graph::num_edges)
      .def("in_edges", &Graph::in_edges, ReleasesGil())
      .def("fingerprint", &detail::Fingerprint, ReleasesGil())
      .def("edges", &Graph::Edges, ReleasesGil());
}

void BindSamplers(py::module_& module) {
  py::enum_<Direction>(module, "Direction")
      .value("in", Direction::kIn)
      .value("out", Direction::kOut);
  py::enum_<SubgraphKind>(module, "SubgraphKind")
      .value("directional", SubgraphKind::kDirectional)
      .value("induced", SubgraphKind::kInduced)
      .value("bidirectional", SubgraphKind::kBidirectional);
  py::class_<TimeOptions>(module, "TimeOptions")
      .def(py::init<Arrays, Arrays, bool, decltype(TimeOptions::window),
                    bool>());
  py::class_<NeighborOptions>(module, "NeighborOptions")
      .def(py::init<decltype(NeighborOptions::fanouts), bool, bool, bool, bool,
                    Direction, SubgraphKind, Arrays, TimeOptions,
                    std::vector<int>>());
  py::class_<WalkOptions>(module, "WalkOptions")
      .def(py::init<int64_t, std::vector<int>, Arrays, double, double>());
  py::class_<Sampler>(module, "Sampler")
      .def_static("neighbors", &Sampler::Neighbors, ReleasesGil())
      .def_static("walks", &Sampler::Walks, ReleasesGil());
}

void BindSeeds(py::module_& module) {
  py::enum_<NegativeMode>(module, "NegativeMode")
      .value("binary", NegativeMode::kBinary)
      .value("triplet", NegativeMode::kTriplet);
  py::enum_<SaintMode>(module, "SaintMode")
      .value("node", SaintMode::kNode)
      .value("edge", SaintMode::kEdge)
      .value("walk", SaintMode::kWalk);
  py::class_<NodeGroup>(module, "NodeGroup").def(py::init<Array, int, Array>());
  py::class_<Exclusion>(module, "Exclusion")
      .def(py::init<int, Array, Array, Array>());
  py::class_<LinkGroup>(module, "LinkGroup")
      .def(py::init<Array, Array, int, Array, std::vector<Exclusion>, Array,
                    Array>());
  py::class_<LinkOptions>(module, "LinkOptions")
      .def(py::init<NegativeMode, double, bool, bool>());
  py::class_<SaintOptions>(module, "SaintOptions")
      .def(py::init<SaintMode, int64_t, int64_t>());
  py::class_<SeedSource>(module, "SeedSource")
      .def_static("nodes", &SeedSource::Nodes, ReleasesGil())
      .def_static("links", &SeedSource::Links, ReleasesGil())
      .def_static("clusters", &SeedSource::Clusters, ReleasesGil())
      .def_static("saint", &SeedSource::Saint, ReleasesGil());
  py::class_<SaintNorms>(module, "SaintNorms")
      .def_readonly("nodes", &SaintNorms::nodes)
      .def_readonly("edges", &SaintNorms::edges);
  module.def("estimate_saint_norms", &EstimateSaintNorms, ReleasesGil());
}

}  // namespace

void BindSampling(py::module_& module) {
  BindGraph(module);
  BindSamplers(module);
  BindSeeds(module);
}

}  // namespace graph::bindings
