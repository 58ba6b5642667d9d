#include "bindings/bindings.h"
#include "loader/shard/builder.h"

namespace graph::bindings {

void BindShards(py::module_& module) {
  using detail::Parcels;
  using detail::Shard;
  using detail::ShardBuilder;
  using detail::ShardEdges;
  using Arrays = std::vector<Array>;

  py::class_<ShardEdges>(module, "ShardEdges")
      .def(py::init<Relation, int64_t, Array, Array>());
  py::class_<Shard, std::shared_ptr<Shard>>(module, "Shard")
      .def(py::init<int, int, Arrays, std::vector<ShardEdges>>())
      .def("graph", &Shard::graph);
  py::class_<detail::ShardTables>(module, "ShardTables")
      .def(py::init<int, bool, Arrays, int64_t, Arrays,
                    std::vector<std::optional<Encoding>>>());
  py::class_<Parcels>(module, "Parcels")
      .def_readonly("bytes", &Parcels::bytes)
      .def_readonly("sizes", &Parcels::sizes);
  py::class_<ShardBuilder>(module, "ShardBuilder")
      .def(py::init<std::shared_ptr<Shard>, SeedSource, LoaderOptions>())
      .def("size", &ShardBuilder::num_batches)
      .def("update", &ShardBuilder::Update)
      .def("begin_epoch", &ShardBuilder::BeginEpoch)
      .def("begin_batch", &ShardBuilder::BeginBatch)
      .def("ask", &ShardBuilder::Ask, ReleasesGil())
      .def("has_more", &ShardBuilder::has_more)
      .def("answer", &ShardBuilder::Answer, ReleasesGil())
      .def("hear", &ShardBuilder::Hear, ReleasesGil())
      .def("take_batch", &ShardBuilder::TakeBatch, ReleasesGil())
      .def("inbox", &ShardBuilder::Inbox, ReleasesGil())
      .def("stats", &ShardBuilder::Stats);
}

}  // namespace graph::bindings
