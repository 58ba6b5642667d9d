#include "bindings/options.h"
#include "graph/saint.h"
#include "sampling/fingerprint.h"
#include "sampling/gpu_edges.h"
#include "sampling/graph_part.h"
#include "sampling/seeds/edge_finder.h"
#include "sampling/seeds/source.h"
#include "sampling/stored_index.h"

namespace graph::bindings {
namespace {

void BindGraph(py::module_& module) {
  Options<Csr>(module, "Csr")
      .Field("indptr", &Csr::indptr)
      .Field("indices", &Csr::indices)
      .Field("edge_ids", &Csr::edge_ids)
      .type()
      .def_readonly("indptr", &Csr::indptr)
      .def_readonly("indices", &Csr::indices)
      .def_readonly("edge_ids", &Csr::edge_ids);
  Options<EdgeList>(module, "EdgeList")
      .Field("src", &EdgeList::src)
      .Field("dst", &EdgeList::dst)
      .Field("src_type", &EdgeList::src_type)
      .Field("dst_type", &EdgeList::dst_type)
      .Field("name", &EdgeList::name);
  Options<Relation>(module, "Relation")
      .Field("in_edges", &Relation::in_edges)
      .Field("src_type", &Relation::src_type)
      .Field("dst_type", &Relation::dst_type);
  py::class_<Graph>(module, "Graph")
      .def_static(
          "from_edges",
          py::overload_cast<std::vector<int64_t>, const std::vector<EdgeList>&>(
              &Graph::FromEdges),
          ReleasesGil())
      .def_static(
          "from_gpu_edges",
          [](Context& context, const std::vector<int64_t>& num_nodes,
             const std::vector<EdgeList>& edges) {
            return detail::GraphFromGpuEdges(context.stream_context(),
                                             num_nodes, edges);
          },
          ReleasesGil())
      .def_static("from_csc", &Graph::FromCsc, ReleasesGil())
      .def_static("adopt", &Graph::Adopt)
      .def("adopt_out_edges", &detail::GraphPart::AdoptOutEdges)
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
  Options<TimeOptions>(module, "TimeOptions")
      .Field("node_times", &TimeOptions::node_times)
      .Field("edge_times", &TimeOptions::edge_times)
      .Field("strict", &TimeOptions::strict)
      .Field("window", &TimeOptions::window)
      .Field("most_recent", &TimeOptions::most_recent);
  Options<NeighborOptions>(module, "NeighborOptions")
      .Field("fanouts", &NeighborOptions::fanouts)
      .Field("replace", &NeighborOptions::replace)
      .Field("blocks", &NeighborOptions::blocks)
      .Field("disjoint", &NeighborOptions::disjoint)
      .Field("labor", &NeighborOptions::labor)
      .Field("direction", &NeighborOptions::direction)
      .Field("subgraph", &NeighborOptions::subgraph)
      .Field("weights", &NeighborOptions::weights)
      .Field("time", &NeighborOptions::time)
      .Field("reverse_types", &NeighborOptions::reverse_types);
  Options<WalkOptions>(module, "WalkOptions")
      .Field("length", &WalkOptions::length)
      .Field("metapath", &WalkOptions::metapath)
      .Field("weights", &WalkOptions::weights)
      .Field("p", &WalkOptions::p)
      .Field("q", &WalkOptions::q);
  Options<ImportanceOptions>(module, "ImportanceOptions")
      .Field("fanouts", &ImportanceOptions::fanouts)
      .Field("walks", &ImportanceOptions::walks)
      .Field("length", &ImportanceOptions::length)
      .Field("restart", &ImportanceOptions::restart)
      .Field("metapaths", &ImportanceOptions::metapaths)
      .Field("weights", &ImportanceOptions::weights)
      .Field("blocks", &ImportanceOptions::blocks);
  py::enum_<HistoryDirection>(module, "HistoryDirection")
      .value("in", HistoryDirection::kIn)
      .value("out", HistoryDirection::kOut)
      .value("both", HistoryDirection::kBoth);
  Options<HistoryOptions>(module, "HistoryOptions")
      .Field("fanouts", &HistoryOptions::fanouts)
      .Field("edge_times", &HistoryOptions::edge_times)
      .Field("most_recent", &HistoryOptions::most_recent)
      .Field("direction", &HistoryOptions::direction);
  Options<detail::StoredIndex>(module, "StoredIndex")
      .Field("by_time", &detail::StoredIndex::by_time)
      .Field("sums", &detail::StoredIndex::sums)
      .Field("of_mask", &detail::StoredIndex::of_mask);
  module.def("time_index_of_run", &detail::TimeIndexOfRun, ReleasesGil());
  module.def("weight_index_of_run", &detail::WeightIndexOfRun, ReleasesGil());
  py::class_<Sampler>(module, "Sampler")
      .def_static("histories", &Sampler::Histories, ReleasesGil())
      .def_static(
          "neighbors",
          [](const Graph& graph, const NeighborOptions& options,
             const std::string& rule, const detail::StoredIndexes& stored) {
            return detail::SamplerOf(
                detail::PlanNeighbors(graph, options, rule, stored));
          },
          py::arg("graph"), py::arg("options"), py::arg("rule") = "",
          py::arg("stored") = detail::StoredIndexes(), ReleasesGil())
      .def_static(
          "importance",
          [](const Graph& graph, const ImportanceOptions& options,
             const detail::StoredIndexes& stored) {
            return detail::SamplerOf(
                detail::PlanImportance(graph, options, stored));
          },
          py::arg("graph"), py::arg("options"),
          py::arg("stored") = detail::StoredIndexes(), ReleasesGil())
      .def_static(
          "walks",
          [](const Graph& graph, const WalkOptions& options,
             const detail::StoredIndexes& stored) {
            return detail::SamplerOf(detail::PlanWalks(graph, options, stored));
          },
          py::arg("graph"), py::arg("options"),
          py::arg("stored") = detail::StoredIndexes(), ReleasesGil());
}

void BindSeeds(py::module_& module) {
  py::enum_<NegativeMode>(module, "NegativeMode")
      .value("binary", NegativeMode::kBinary)
      .value("triplet", NegativeMode::kTriplet);
  py::enum_<SaintMode>(module, "SaintMode")
      .value("node", SaintMode::kNode)
      .value("edge", SaintMode::kEdge)
      .value("walk", SaintMode::kWalk);
  Options<NodeGroup>(module, "NodeGroup")
      .Field("ids", &NodeGroup::ids)
      .Field("node_type", &NodeGroup::node_type)
      .Field("times", &NodeGroup::times);
  Options<Exclusion>(module, "Exclusion")
      .Field("edge_type", &Exclusion::edge_type)
      .Field("src", &Exclusion::src)
      .Field("dst", &Exclusion::dst)
      .Field("ids", &Exclusion::ids);
  Options<LinkGroup>(module, "LinkGroup")
      .Field("src", &LinkGroup::src)
      .Field("dst", &LinkGroup::dst)
      .Field("edge_type", &LinkGroup::edge_type)
      .Field("times", &LinkGroup::times)
      .Field("exclusions", &LinkGroup::exclusions)
      .Field("src_weights", &LinkGroup::src_weights)
      .Field("dst_weights", &LinkGroup::dst_weights)
      .Field("negatives", &LinkGroup::negatives);
  Options<HardNegativeOptions>(module, "HardNegativeOptions")
      .Field("share", &HardNegativeOptions::share)
      .Field("first_rank", &HardNegativeOptions::first_rank)
      .Field("end_rank", &HardNegativeOptions::end_rank)
      .Field("walks", &HardNegativeOptions::walks)
      .Field("length", &HardNegativeOptions::length)
      .Field("restart", &HardNegativeOptions::restart)
      .Field("metapath", &HardNegativeOptions::metapath);
  Options<LinkOptions>(module, "LinkOptions")
      .Field("mode", &LinkOptions::mode)
      .Field("amount", &LinkOptions::amount)
      .Field("strict", &LinkOptions::strict)
      .Field("sort", &LinkOptions::sort)
      .Field("events", &LinkOptions::events)
      .Field("undirected", &LinkOptions::undirected)
      .Field("historical", &LinkOptions::historical)
      .Field("appeared", &LinkOptions::appeared)
      .Field("shared", &LinkOptions::shared)
      .Field("in_batch", &LinkOptions::in_batch)
      .Field("hard", &LinkOptions::hard);
  py::class_<LinkExtras>(module, "LinkExtras")
      .def_readonly("historical", &LinkExtras::historical)
      .def_readonly("hard", &LinkExtras::hard)
      .def_readonly("shared_index", &LinkExtras::shared_index)
      .def_readonly("shared_is_positive", &LinkExtras::shared_is_positive)
      .def_readonly("shared_log_q", &LinkExtras::shared_log_q);
  py::class_<detail::EdgeFinder>(module, "EdgeFinder")
      .def(py::init<Graph, int>())
      .def("ends", &detail::EdgeFinder::Ends, ReleasesGil());
  Options<SaintOptions>(module, "SaintOptions")
      .Field("mode", &SaintOptions::mode)
      .Field("steps", &SaintOptions::steps)
      .Field("length", &SaintOptions::length);
  py::class_<SeedSource>(module, "SeedSource")
      .def("size",
           [](const SeedSource& seeds, int64_t batch_size) {
             return seeds.source().Size(batch_size);
           })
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
