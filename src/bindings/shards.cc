#include "bindings/options.h"
#include "loader/shard/builder.h"

namespace graph::bindings {

void BindShards(py::module_& module) {
  using detail::Parcels;
  using detail::Shard;
  using detail::ShardBuilder;
  using detail::ShardEdges;
  using detail::ShardTables;
  using Arrays = std::vector<Array>;

  Options<ShardEdges>(module, "ShardEdges")
      .Field("relation", &ShardEdges::relation)
      .Field("total", &ShardEdges::total)
      .Field("ids", &ShardEdges::ids)
      .Field("first_ids", &ShardEdges::first_ids);
  py::class_<Shard, std::shared_ptr<Shard>>(module, "Shard")
      .def(py::init<int, int, Arrays, std::vector<ShardEdges>>())
      .def("graph", &Shard::graph);
  Options<ShardTables>(module, "ShardTables")
      .Field("type", &ShardTables::type)
      .Field("on_edges", &ShardTables::on_edges)
      .Field("own", &ShardTables::own)
      .Field("hot_rows", &ShardTables::hot_rows)
      .Field("cached", &ShardTables::cached)
      .Field("widen", &ShardTables::widen);
  py::class_<Parcels>(module, "Parcels")
      .def_readonly("bytes", &Parcels::bytes)
      .def_readonly("sizes", &Parcels::sizes);
  py::class_<ShardBuilder>(module, "ShardBuilder")
      .def(py::init<std::shared_ptr<Shard>, SeedSource, LoaderOptions>())
      .def("size", &ShardBuilder::num_batches)
      .def("update", &ShardBuilder::Update)
      .def("begin_epoch", &ShardBuilder::BeginEpoch, ReleasesGil())
      .def("begin_batch", &ShardBuilder::BeginBatch)
      .def("ask", &ShardBuilder::Ask, ReleasesGil())
      .def("has_more", &ShardBuilder::has_more)
      .def("answer", &ShardBuilder::Answer, ReleasesGil())
      .def("answer_on", &ShardBuilder::AnswerOn, ReleasesGil())
      .def("has_more_answers", &ShardBuilder::has_more_answers)
      .def("hear", &ShardBuilder::Hear, ReleasesGil())
      .def("take_batch", &ShardBuilder::TakeBatch, ReleasesGil())
      .def("inbox", &ShardBuilder::Inbox, ReleasesGil())
      .def("stats", &ShardBuilder::Stats);
}

}  // namespace graph::bindings
