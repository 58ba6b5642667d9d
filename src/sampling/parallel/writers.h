// The kernels that copy a batch from the driver's memory to its result. They
// read their counts on the device, and one that is left empty does nothing.
#pragma once

#include "sampling/parallel/relabel.h"
#include "sampling/sampled.h"

namespace graph::detail {

/// It leaves the table empty for the next batch.
struct NodeWriter {
  int64_t calls = 0;
  const int64_t* count = nullptr;
  NodeTable table = {};
  NodeCodec codec = {};
  Span<int64_t> ids = {}, roots = {};

  GRAPH_KERNEL void operator()(int64_t i) const {
    if (i >= calls || i >= *count) return;
    ids[i] = codec.Node(table.codes[i]);
    if (!roots.empty()) roots[i] = codec.Root(table.codes[i]);
    table.Forget(i);
  }
};

/// `ends` gets `*count` of each of `first` and `second`, which may be empty,
/// with no gap between them.
struct EdgeEndWriter {
  int64_t calls = 0;
  const int64_t* count = nullptr;
  Span<const int64_t> first = {}, second = {}, picked_ids = {};
  Span<int64_t> ends = {}, ids = {};

  GRAPH_KERNEL void operator()(int64_t i) const {
    if (i >= calls || i >= *count) return;
    ends[i] = first[i];
    if (!second.empty()) ends[*count + i] = second[i];
    ids[i] = picked_ids[i];
  }
};

/// For each row up to `*num_rows`, where it starts among the picks from *begin
/// up to *end, counted from *origin.
struct OffsetWriter {
  int64_t calls = 0;
  const int64_t *num_rows = nullptr, *begin = nullptr, *end = nullptr,
                *origin = nullptr;
  Span<const int64_t> rows = {};
  Span<int64_t> indptr = {};

  GRAPH_KERNEL void operator()(int64_t row) const {
    if (row >= calls || row > *num_rows) return;
    indptr[row] =
        PartitionPoint(*begin, *end, [&](int64_t i) { return rows[i] < row; }) -
        *origin;
  }
};

/// One launch for a writer of each kind.
struct WriteBatch {
  NodeWriter nodes;
  EdgeEndWriter edges;
  OffsetWriter offsets;

  GRAPH_KERNEL void operator()(int64_t i) const {
    nodes(i);
    edges(i);
    offsets(i);
  }
};

}  // namespace graph::detail
