// A graph's answers on the CPU and the simulated GPU, against its edge list.
#include "loader/queries.h"

#include "support.h"

namespace graph::testing {
namespace {

TEST(EdgeQueries, AgreeWithTheListOfEdges) {
  Random random(2);
  const Ints src = RandomInts(random, 150, 20),
             dst = RandomInts(random, 150, 12);
  const Graph graph = Graph::FromEdges({20, 13}, {{Of(src), Of(dst), 0, 1}});
  const Ints from = RandomInts(random, 99, 20), to = RandomInts(random, 99, 13);
  Ints degrees, offsets{0}, sources, found;
  for (size_t i = 0; i < to.size(); ++i) {
    found.push_back(0);
    for (size_t edge = 0; edge < src.size(); ++edge) {
      if (dst[edge] != to[i]) continue;
      sources.push_back(src[edge]);
      found.back() |= src[edge] == from[i];
    }
    degrees.push_back(std::ssize(sources) - offsets.back());
    offsets.push_back(std::ssize(sources));
  }

  SimulatedGpu simulated;
  for (const Device device : {Device(), simulated.device()}) {
    Context context(device);
    detail::StreamContext& ctx = context.stream_context();
    const detail::EdgeQueries in(ctx, graph, 0, Direction::kIn);
    const detail::EdgeQueries out(ctx, graph, 0, Direction::kOut);
    const Array rows = Of(from).To(context), columns = Of(to).To(context);
    EXPECT_EQ(Read(context, in.Degrees(ctx, columns)), degrees);
    EXPECT_EQ(Read(context, out.HasEdges(ctx, rows, columns)), found);
    const Csr neighbors = in.Neighbors(ctx, columns);
    EXPECT_EQ(Read(context, neighbors.indptr), offsets);
    EXPECT_EQ(Read(context, neighbors.indices), sources);
    EXPECT_THROW(in.Degrees(ctx, rows), std::out_of_range);

    const Graph empty = Graph::FromEdges(Of({}), Of({}), 20);
    const detail::EdgeQueries none(ctx, empty, 0, Direction::kOut);
    EXPECT_EQ(Read(context, none.HasEdges(ctx, rows, columns)), Ints(99));
  }
}

}  // namespace
}  // namespace graph::testing
