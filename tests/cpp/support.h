#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "array/arrays.h"
#include "graph/error.h"
#include "graph/loader.h"
#include "simulated_gpu.h"

namespace graph::testing {

using Ints = std::vector<int64_t>;
using Random = std::mt19937_64;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

inline Array Of(const Ints& values) { return Array::Copy(values); }

/// The items of an array of ids on any device, row after row.
inline Ints Read(Context& context, const Array& array) {
  if (!array) return {};
  const Array host = array.ToHost(context);
  if (host.dtype() == DType::kUInt8) {
    return {host.values<uint8_t>().begin(), host.values<uint8_t>().end()};
  }
  if (host.shape().item_bytes() == 4) {  // Floats give their bits.
    return {detail::View<int32_t>(host).begin(),
            detail::View<int32_t>(host).end()};
  }
  return {detail::View(host).begin(), detail::View(host).end()};
}

inline Ints RandomInts(Random& random, int64_t count, int64_t limit) {
  Ints values(count);
  for (int64_t& value : values) value = static_cast<int64_t>(random() % limit);
  return values;
}

inline Graph RandomGraph(Random& random, int64_t nodes, int64_t edges) {
  const Ints src = RandomInts(random, edges, nodes);
  return Graph::FromEdges(Of(src), Of(RandomInts(random, edges, nodes)), nodes);
}

/// Everything in a subgraph, in a form that compares and prints.
inline std::vector<Ints> Flatten(Context& context, const Subgraph& subgraph) {
  std::vector<Ints> parts{Read(context, subgraph.walks)};
  for (const Subgraph::Nodes& nodes : subgraph.nodes) {
    parts.insert(
        parts.end(),
        {Read(context, nodes.ids), Read(context, nodes.roots), nodes.per_hop,
         Read(context, nodes.mask), Read(context, nodes.times)});
  }
  for (const Subgraph::Edges& edges : subgraph.edges) {
    parts.insert(
        parts.end(),
        {Read(context, edges.index), Read(context, edges.ids), edges.per_hop,
         Read(context, edges.indices), Read(context, edges.mask),
         Read(context, edges.visits), Read(context, edges.weights)});
    for (const Array& indptr : edges.indptr)
      parts.push_back(Read(context, indptr));
  }
  return parts;
}

inline std::vector<Ints> Flatten(Context& context, const Batch& batch) {
  std::vector<Ints> parts = Flatten(context, batch.subgraph);
  for (const auto* list :
       {&batch.input_ids, &batch.label_index, &batch.features}) {
    for (const Array& array : *list) parts.push_back(Read(context, array));
  }
  for (const std::vector<Array>& by_type : batch.aggregated) {
    for (const Array& rows : by_type) parts.push_back(Read(context, rows));
  }
  return parts;
}

/// Sets checked mode for a scope.
class CheckedScope {
 public:
  explicit CheckedScope(bool checked) { detail::SetChecked(checked); }
  ~CheckedScope() { detail::SetChecked(before_); }

 private:
  bool before_ = detail::IsChecked();
};

}  // namespace graph::testing
