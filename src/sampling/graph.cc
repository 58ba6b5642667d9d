#include "graph/graph.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <optional>

#include "array/cpu/first_touch.h"
#include "array/cpu/paged.h"
#include "array/kernels.h"
#include "runtime/fork.h"
#include "runtime/polling.h"
#include "sampling/graph_part.h"
#include "sampling/stored_index.h"

namespace graph {
namespace {

constexpr int64_t kMostNodes = int64_t{1} << 40;

void CheckCounts(const std::vector<int64_t>& num_nodes) {
  for (const int64_t count : num_nodes) {
    GRAPH_CHECK_ARG(count >= 0 && count <= kMostNodes, "num_nodes is ", count,
                    "; it must be from 0 to 2^40");
  }
}

template <typename Items>
auto& OfType(Items& items, int type, const char* name) {
  if (type < 0 || type >= static_cast<int>(items.size())) {
    detail::Fail<std::out_of_range>(name, " is ", type, ", but the graph has ",
                                    items.size(), " such types");
  }
  return items[type];
}

// The offsets of `rows` if they are sorted and below `count`, and otherwise
// nothing. It reads each id once, so they need not be copied first.
Array OffsetsIfSorted(detail::StreamContext& ctx, const Array& rows,
                      int64_t count) {
  const Array indptr =
      detail::NewIds(ctx, "indptr", count + 1, detail::Use::kLasting);
  const auto offsets = detail::View(indptr);
  return detail::DispatchIds(rows, [&](auto ids) {
    int64_t next = 0;  // The first row that has no offset yet.
    const auto start_rows = [&](int64_t last, int64_t offset) {
      for (; next <= last; offsets[next++] = offset) detail::PollAt(next);
    };
    for (int64_t i = 0; i < ids.size(); ++i) {
      detail::PollAt(i);
      const int64_t row = ids[i];
      if (row < std::max<int64_t>(next - 1, 0) || row >= count) return Array();
      start_rows(row, i);
    }
    start_rows(count, ids.size());
    return Array(indptr);
  });
}

// Whatever is written by edge id would have gaps if an id were missing. `ids`
// are known to be in range, so none is missing if none is there twice.
void CheckEachIdIsThere(const Array& ids) {
  constexpr int64_t kAhead = 32;
  std::vector<uint64_t> seen(ids.rows() / 64 + 1);
  detail::DispatchIds(ids, [&](auto all) {
    const int64_t last = all.size() - 1;
    detail::ForEachPolled(0, all.size(), [&](int64_t i) {
      __builtin_prefetch(&seen[all[std::min(i + kAhead, last)] >> 6], 1);
      seen[all[i] >> 6] |= uint64_t{1} << (all[i] & 63);
    });
  });
  const auto gap = std::ranges::find_if(seen, [](auto w) { return ~w != 0; });
  const int64_t missing = 64 * (gap - seen.begin()) + std::countr_one(*gap);
  GRAPH_CHECK_ARG(missing == ids.rows(), "edge_ids lacks ", missing,
                  "; each edge needs an id of its own");
}

// All that the kernels take for granted.
void CheckStoredRows(const Csr& csr) {
  detail::StreamContext ctx;
  detail::CheckCsr(ctx, csr);
  if (!csr.edge_ids) return;
  detail::CheckIds(ctx, "edge_ids", csr.edge_ids, csr.indices.rows(), "edges");
  CheckEachIdIsThere(csr.edge_ids);
}

// Runs `check`, whose complaint is about the store if `csr` is mapped from one.
template <typename Check>
void CheckInStore(const Csr& csr, int edge_type, const char* mend,
                  Check check) {
  try {
    check();
  } catch (const std::logic_error& error) {
    const std::string_view store = detail::StoreOf(csr.indptr);
    if (store.empty()) throw;
    // The advice after the semicolon is for someone who made the arrays.
    const std::string_view what = error.what();
    detail::Fail<std::invalid_argument>(
        "the store ", store, " is damaged: in edge type ", edge_type, ", ",
        what.substr(0, what.find(';')), "; ", mend);
  }
}

}  // namespace

struct Graph::Data {
  struct Stored {
    Relation relation;
    int64_t num_edges = 0;
    std::atomic<bool> checked = false;
    std::optional<Csr> out_edges;
    Csr unchecked_out_edges;
  };

  Stored& stored(int edge_type) {
    return OfType(relations, edge_type, "the edge type");
  }

  std::vector<int64_t> num_nodes;
  std::deque<Stored> relations;
  bool whole = true;
  std::function<void(int)> check_part;
};

Graph Graph::Adopt(std::vector<int64_t> num_nodes,
                   std::vector<Relation> relations) {
  CheckCounts(num_nodes);
  auto data = std::make_shared<Data>();
  for (Relation& relation : relations) {
    relation.in_edges.num_rows =
        OfType(num_nodes, relation.dst_type, "dst_type");
    relation.in_edges.num_cols =
        OfType(num_nodes, relation.src_type, "src_type");
    Data::Stored& stored = data->relations.emplace_back();
    stored.num_edges = relation.in_edges.indices.rows();
    stored.relation = std::move(relation);
  }
  data->num_nodes = std::move(num_nodes);
  return Graph(std::move(data));
}

Graph Graph::FromEdges(const Array& src, const Array& dst, int64_t num_nodes) {
  return FromEdges({num_nodes}, {{src, dst}});
}

Graph Graph::FromEdges(std::vector<int64_t> num_nodes,
                       const std::vector<EdgeList>& edges) {
  CheckCounts(num_nodes);
  detail::StreamContext ctx;
  std::vector<Relation> relations;
  for (const EdgeList& list : edges) {
    detail::Poll();
    const std::string of = list.name.empty() ? "" : list.name + ": ";
    GRAPH_CHECK_ARG(list.src.rows() == list.dst.rows(), of, "src has ",
                    list.src.rows(), " ids and dst has ", list.dst.rows(),
                    "; give one of each for every edge");
    Coo coo{OfType(num_nodes, list.dst_type, "dst_type"),
            OfType(num_nodes, list.src_type, "src_type")};
    coo.col = detail::CopyChecked(of + "src", list.src, coo.num_cols, "nodes",
                                  detail::IdTypeFor(coo.num_cols));
    detail::CheckIdVector(ctx, of + "dst", list.dst);
    Csr csr{coo.num_rows, coo.num_cols,
            OffsetsIfSorted(ctx, list.dst, coo.num_rows), coo.col};
    if (!csr.indptr) {
      coo.row = detail::CopyChecked(of + "dst", list.dst, coo.num_rows, "nodes",
                                    detail::IdTypeFor(coo.num_rows));
      csr = detail::CooToCsr(ctx, coo);
    }
    relations.push_back({std::move(csr), list.src_type, list.dst_type});
  }
  return detail::GraphPart::AdoptChecked(std::move(num_nodes),
                                         std::move(relations));
}

Graph Graph::FromCsc(const Array& indptr, const Array& indices) {
  GRAPH_CHECK_ARG(indptr.rows() > 0,
                  "indptr is empty; it needs one more entry than there are "
                  "nodes, the first of them 0");
  const int64_t count = indptr.rows() - 1;
  Csr csr;
  detail::CheckIdVector(detail::StreamContext(), "indptr", indptr);
  csr.indptr = indptr.dtype() == DType::kInt64
                   ? indptr.Clone()
                   : detail::CopyChecked("indptr", indptr, indices.rows() + 1,
                                         "offsets into indices");
  csr.indices = detail::CopyChecked("indices", indices, count, "nodes",
                                    detail::IdTypeFor(count));
  Graph graph = Adopt({count}, {{csr}});
  graph.in_edges();
  return graph;
}

int Graph::num_node_types() const {
  return static_cast<int>(data_->num_nodes.size());
}

int Graph::num_edge_types() const {
  return static_cast<int>(data_->relations.size());
}

int64_t Graph::num_nodes(int node_type) const {
  return OfType(data_->num_nodes, node_type, "the node type");
}

int64_t Graph::num_edges(int edge_type) const {
  return data_->stored(edge_type).num_edges;
}

int Graph::src_type(int edge_type) const {
  return data_->stored(edge_type).relation.src_type;
}

int Graph::dst_type(int edge_type) const {
  return data_->stored(edge_type).relation.dst_type;
}

const Csr& Graph::in_edges(int edge_type) const {
  GRAPH_CHECK_ARG(data_->whole,
                  "this needs the whole graph, and a shard has a part of its "
                  "edges; open the store that was partitioned");
  return detail::GraphPart::Rows(*this, edge_type);
}

const Csr& Graph::out_edges(int edge_type) const {
  std::optional<Csr>& cached = data_->stored(edge_type).out_edges;
  if (const auto lock = detail::LockShared(); cached) return *cached;
  // Threads that race each build it: a lock held for this long could be
  // inherited by a fork.
  const Csr& in = in_edges(edge_type);
  Csr built = data_->stored(edge_type).unchecked_out_edges;
  if (built.indptr) {
    CheckInStore(built, edge_type,
                 "build its out-edges again with gl.build_index", [&] {
                   CheckStoredRows(built);
                   detail::CheckIsTranspose(in, built);
                 });
  } else {
    detail::StreamContext ctx;
    built = detail::Transpose(ctx, in);
  }
  const auto lock = detail::LockShared();
  if (!cached) cached = built;
  return *cached;
}

Array Graph::Edges(int edge_type) const {
  const Csr& csr = in_edges(edge_type);
  detail::StreamContext ctx;
  Array edges =
      detail::NewArray(ctx, "edges", {DType::kInt64, 2, csr.indices.rows()},
                       detail::Use::kLasting);
  detail::TouchPages(edges);
  const auto src = detail::View(edges.Row(0));
  const auto dst = detail::View(edges.Row(1));
  const auto indptr = detail::View(csr.indptr);
  const detail::Ids indices(csr.indices), ids(csr.edge_ids);
  for (int64_t row = 0; row < csr.num_rows; ++row) {
    detail::PollAt(row);
    for (int64_t at = indptr[row]; at < indptr[row + 1]; ++at) {
      detail::PollAt(at);
      src[ids.OrPosition(at)] = indices[at];
      dst[ids.OrPosition(at)] = row;
    }
  }
  return edges;
}

namespace detail {

Graph GraphPart::Adopt(std::vector<int64_t> num_nodes,
                       const std::vector<Relation>& relations,
                       const std::vector<int64_t>& num_edges,
                       std::function<void(int)> check) {
  Graph graph = Graph::Adopt(std::move(num_nodes), relations);
  graph.data_->whole = false;
  graph.data_->check_part = std::move(check);
  for (size_t type = 0; type < relations.size(); ++type) {
    Graph::Data::Stored& stored = graph.data_->relations[type];
    stored.relation.in_edges.num_rows = relations[type].in_edges.num_rows;
    stored.num_edges = num_edges[type];
  }
  return graph;
}

Graph GraphPart::AdoptChecked(std::vector<int64_t> num_nodes,
                              std::vector<Relation> relations) {
  Graph graph = Graph::Adopt(std::move(num_nodes), std::move(relations));
  for (Graph::Data::Stored& stored : graph.data_->relations)
    stored.checked = true;
  return graph;
}

void GraphPart::AdoptOutEdges(const Graph& graph, int edge_type,
                              Csr out_edges) {
  out_edges.num_rows = graph.num_nodes(graph.src_type(edge_type));
  out_edges.num_cols = graph.num_nodes(graph.dst_type(edge_type));
  graph.data_->stored(edge_type).unchecked_out_edges = std::move(out_edges);
}

bool GraphPart::IsWhole(const Graph& graph) { return graph.data_->whole; }

const Csr& GraphPart::Rows(const Graph& graph, int edge_type) {
  Graph::Data::Stored& stored = graph.data_->stored(edge_type);
  const Csr& csr = stored.relation.in_edges;
  if (stored.checked) return csr;
  CheckInStore(csr, edge_type, "copy or save it again", [&] {
    CheckStoredRows(csr);
    if (graph.data_->check_part) graph.data_->check_part(edge_type);
  });
  stored.checked = true;
  return csr;
}

}  // namespace detail
}  // namespace graph
