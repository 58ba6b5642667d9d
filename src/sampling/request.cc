// Turns a batch's seeds into a Request, on the host.
#include "sampling/request.h"

#include <algorithm>
#include <bit>

#include "array/kernels.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

double FromOrderedTime(int64_t time) {
  return std::bit_cast<double>(BitsOfOrdered(time));
}

// Requires `request.codes` to hold plain global ids still.
Array RootTimes(const Plan& plan, const Request& request, const Array& given) {
  if (given)
    CheckTimes("seed time", given, request.num_roots, plan.float_times);
  std::vector<int64_t> bounds;
  int64_t root = 0;
  for (int type = 0; type < plan.num_node_types(); ++type) {
    const Array& own = plan.options.time.node_times[type];
    for (const int64_t node : View(request.codes[type])) {
      PollAt(std::ssize(bounds) / 2);
      GRAPH_CHECK_ARG(given || own,
                      "the sampler uses time, but the seeds have none; give "
                      "each seed a time");
      const TimeRange range = RangeAt(
          plan, given ? TimeColumn(given)[root++] : TimeColumn(own)[node]);
      bounds.insert(bounds.end(), {range.earliest, range.latest});
    }
  }
  return Array::Copy(bounds);
}

void PackRoots(const Plan& plan, Request& request) {
  int64_t root = 0;
  for (int type = 0; type < plan.num_node_types(); ++type) {
    const NodeCodec codec(plan, type);
    GRAPH_CHECK_ARG(codec.Code(1, 0) < INT64_MAX / (request.num_roots + 1),
                    "a disjoint batch of ", request.num_roots,
                    " seeds is too large for ", plan.graph.num_nodes(type),
                    " nodes; lower batch_size");
    for (int64_t& node : View(request.codes[type])) {
      PollAt(root);
      node = codec.Code(root++, node);
    }
  }
}

void FindSlots(const Adjacency& adjacency, const RowEdge& edge,
               std::vector<int64_t>& slots) {
  const Rows rows = adjacency.rows();
  const Row row = rows.Whole(edge.node);
  rows.ForEachEligible(row, [&](int64_t offset) {
    if (edge.IsAt(rows, rows.Position(row, offset))) {
      slots.push_back(row.first + offset);
    }
  });
}

}  // namespace

void CheckBatchSize(int64_t count) {
  if (count <= kMostPerBatch) return;
  Fail<OutOfMemory>("the batch would hold ", count,
                    " nodes or edges of one type, and the limit is 2^31 - 1; "
                    "lower batch_size or the fan-outs");
}

std::optional<RowEdge> InRows(const Plan& plan, const ExcludedEdge& edge) {
  plan.graph.num_edges(edge.edge_type);  // Checks the type.
  const bool in = plan.options.direction == Direction::kIn;
  const int64_t node = in ? edge.dst : edge.src;
  if (node < 0 || node >= plan.edges[edge.edge_type].csr.num_rows) return {};
  return RowEdge{node, in ? edge.src : edge.dst, edge.id};
}

std::vector<Array> ExcludedSlots(const Plan& plan,
                                 const std::vector<ExcludedEdge>& edges) {
  std::vector<std::vector<int64_t>> slots(plan.num_edge_types());
  for (const ExcludedEdge& edge : edges) {
    PollAt(&edge - edges.data());
    if (const std::optional<RowEdge> in_rows = InRows(plan, edge)) {
      FindSlots(plan.edges[edge.edge_type], *in_rows, slots[edge.edge_type]);
    }
  }
  std::vector<Array> arrays;
  for (std::vector<int64_t>& list : slots) {
    SortPolled(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
    arrays.push_back(list.empty() ? Array() : Array::Copy(list));
  }
  return arrays;
}

TimeRange RangeAt(const Plan& plan, int64_t time) {
  const TimeOptions& options = plan.options.time;
  if (options.strict && time == INT64_MIN) return {INT64_MAX, INT64_MIN};
  TimeRange range{INT64_MIN, options.strict ? time - 1 : time};
  if (const auto* whole = std::get_if<int64_t>(&options.window)) {
    range.earliest = std::max(time, INT64_MIN + *whole) - *whole;
  } else if (const auto* real = std::get_if<double>(&options.window)) {
    range.earliest = OrderedTime(FromOrderedTime(time) - *real);
  }
  return range;
}

Request MakeRequest(const Plan& plan, const Seeds& seeds, BatchKey key) {
  GRAPH_CHECK_ARG(std::ssize(seeds.nodes) <= plan.num_node_types(),
                  "seeds has ", seeds.nodes.size(),
                  " node types, and the graph only ", plan.num_node_types());
  GRAPH_CHECK_ARG(plan.temporal || !seeds.times,
                  "the seeds have times, but the sampler uses none; give it "
                  "node or edge times");
  Request request{key};
  for (int type = 0; type < plan.num_node_types(); ++type) {
    const bool given = type < std::ssize(seeds.nodes) && seeds.nodes[type];
    request.codes.push_back(given ? CopyChecked("seeds", seeds.nodes[type],
                                                plan.graph.num_nodes(type),
                                                "nodes")
                                  : Array());
    request.num_roots += request.codes.back().rows();
  }
  CheckBatchSize(request.num_roots);
  if (plan.temporal) request.root_times = RootTimes(plan, request, seeds.times);
  if (plan.options.disjoint) PackRoots(plan, request);
  request.excluded = ExcludedSlots(plan, seeds.excluded);
  return request;
}

}  // namespace graph::detail
