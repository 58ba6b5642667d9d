#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/polling.h"
#include "sampling/key.h"

namespace graph::detail {

/// Goes through [0, size) in a random order until `node_at` has given `count`
/// nodes, and returns them. It gives -1 for an item to pass over.
///
/// This is a Fisher-Yates shuffle that stores only the items that it has moved,
/// so its work follows `count` and not `size`.
template <typename NodeAt>
std::vector<int64_t> DrawDistinct(Key key, int64_t size, int64_t count,
                                  NodeAt node_at) {
  std::vector<int64_t> nodes;
  std::unordered_map<int64_t, int64_t> moved;
  const auto item_at = [&](int64_t place) {
    const auto found = moved.find(place);
    return found == moved.end() ? place : found->second;
  };
  for (int64_t next = 0; next < size && std::ssize(nodes) < count; ++next) {
    PollAt(next);
    const int64_t place = next + key.With(next).Below(size - next);
    const int64_t node = node_at(item_at(place));
    if (node >= 0) nodes.push_back(node);
    if (std::ssize(nodes) < count) moved[place] = item_at(next);
  }
  return nodes;
}

}  // namespace graph::detail
