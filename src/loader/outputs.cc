#include "loader/outputs.h"

#include <algorithm>

#include "array/encodings.h"
#include "sampling/method.h"

namespace graph::detail {

void CheckOutput(const PlacedInputs& inputs, EdgeLayout layout, bool pad) {
  const Plan& plan = *inputs.host;
  const auto require_layers = [&](bool asked, const char* option) {
    GRAPH_CHECK_ARG(!asked || plan.method->HasLayers(plan), option,
                    " needs batches with layers; use a neighbour sampler with "
                    "subgraph 'directional'");
  };
  const auto require_edges = [&](bool asked, const char* option) {
    GRAPH_CHECK_ARG(!asked || !plan.method->MakesOwnEdges(), option,
                    " is for the graph's own edges, and neighbours by "
                    "importance have others; leave it out");
  };
  require_edges(pad, "pad");
  require_layers(pad, "pad");
  require_layers(layout == EdgeLayout::kCsc, "the layout kCsc");
  GRAPH_CHECK_ARG(!pad || layout == EdgeLayout::kCoo,
                  "pad needs the layout kCoo");
  GRAPH_CHECK_ARG(
      !pad || !inputs.distinct,
      "distinct gives tables whose sizes do not repeat; leave it or pad out");
  GRAPH_CHECK_ARG(!inputs.distinct || !plan.method->HasGaps(),
                  "distinct is on, but histories have a row for each slot; "
                  "leave it out");
  for (const PlacedFeature& feature : inputs.features) {
    require_edges(feature.given.on_edges, "edge_features");
    require_edges(feature.given.aggregate.has_value(), "aggregate");
    GRAPH_CHECK_ARG(!feature.offsets || !plan.method->HasGaps(),
                    "histories need equal rows; leave the ragged tables out");
    const std::optional<Aggregation>& aggregation = feature.given.aggregate;
    GRAPH_CHECK_ARG(
        !feature.offsets || !(pad || aggregation || feature.given.widen),
        "pad, aggregate and widen need equal rows; leave the ragged tables "
        "out");
    if (!aggregation) continue;
    require_layers(true, "aggregate");
    GRAPH_CHECK_ARG(plan.num_hops() > 0,
                    "aggregate takes the place of the last hop, and fanouts is "
                    "empty; give a fan-out");
    GRAPH_CHECK_ARG(!feature.given.on_edges,
                    "aggregate names an edge table; name a node table");
    GRAPH_CHECK_ARG(
        !feature.given.widen || feature.given.widen == aggregation->encoding,
        "a table is widened and aggregated as different numbers; give both one "
        "encoding");
    const int64_t bytes =
        aggregation->encoding ? BytesOf(*aggregation->encoding) : 4;
    GRAPH_CHECK_ARG(feature.table.shape().row_bytes() % bytes == 0,
                    "a table to aggregate has rows of ",
                    feature.table.shape().row_bytes(),
                    " bytes; its numbers need a multiple of ", bytes);
  }
}

Output OutputOf(const PlacedInputs& inputs, EdgeLayout layout) {
  const bool aggregates =
      std::ranges::any_of(inputs.features, [](const PlacedFeature& feature) {
        return feature.given.aggregate.has_value();
      });
  const bool needs_counts =
      inputs.ladder || inputs.distinct ||
      std::ranges::any_of(inputs.features, [](const PlacedFeature& feature) {
        return static_cast<bool>(feature.offsets);
      });
  return {layout, aggregates, !needs_counts};
}

}  // namespace graph::detail
