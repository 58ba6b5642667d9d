#include "loader/queries.h"

#include "bindings/bindings.h"

namespace graph::bindings {
namespace {

using detail::EdgeQueries;

// The ids are Python's, and the rows may go with the graph: so nothing is left
// queued.
template <auto kQuery, typename... Ids>
auto Ask(const EdgeQueries& queries, Context& context, const Ids&... ids) {
  auto answer = (queries.*kQuery)(context.stream_context(), ids...);
  context.Wait();
  return answer;
}

}  // namespace

void BindQueries(py::module_& module) {
  py::class_<EdgeQueries>(module, "EdgeQueries")
      .def_static(
          "of",
          [](Context& context, const Graph& graph, int edge_type,
             Direction direction) {
            return EdgeQueries(context.stream_context(), graph, edge_type,
                               direction);
          },
          ReleasesGil())
      .def("degrees", &Ask<&EdgeQueries::Degrees, Array>, ReleasesGil())
      .def("neighbors", &Ask<&EdgeQueries::Neighbors, Array>, ReleasesGil())
      .def("has_edges", &Ask<&EdgeQueries::HasEdges, Array, Array>,
           ReleasesGil());
}

}  // namespace graph::bindings
