#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "sampling/shard/hops.h"

namespace graph::detail {
namespace {

// A pick's columns here, in two messages, and in the batch.
constexpr double kBytesPerPick = 128;

// Nodes of one type that a rank asks about: by their own codes, which key the
// picks, and by codes that have our row in place of the global id.
struct Asked {
  Span<const int64_t> codes;
  std::vector<int64_t> held;
};

Asked ReadNodes(const Shard& shard, const Plan& plan, int type,
                MessageReader& question) {
  Asked asked{question.TakeList(), {}};
  const NodeCodec codec(plan, type);
  const Ids places = shard.places(type);
  asked.held.resize(asked.codes.size());
  for (int64_t i = 0; i < asked.codes.size(); ++i) {
    asked.held[i] = places[codec.Node(asked.codes[i])];
  }
  for (int64_t i = 0; i < asked.codes.size(); ++i) {
    asked.held[i] =
        codec.Code(codec.Root(asked.codes[i]), shard.OwnRow(asked.held[i]));
  }
  return asked;
}

// The plan's edge ids are positions in our rows, so that is what these hold.
std::vector<ExcludedEdge> ReadExcluded(const Shard& shard, const Plan& plan,
                                       MessageReader list) {
  std::vector<ExcludedEdge> excluded;
  while (!list.empty()) {
    const auto words = list.Take(4);
    const auto type = static_cast<int>(words[0]);
    const Adjacency& adjacency = plan.edges[type];
    const int64_t row = shard.RowOf(adjacency.row_type, words[2]);
    if (words[3] < 0) {
      excluded.push_back({type, words[1], row});
      continue;
    }
    const auto indptr = View(adjacency.csr.indptr);
    const Shard::EdgeIds id_of = shard.edge_ids(type);
    for (int64_t at = indptr[row]; at < indptr[row + 1]; ++at) {
      PollAt(at);
      if (id_of(row, at) == words[3]) {
        excluded.push_back({type, words[1], row, at});
      }
    }
  }
  return excluded;
}

EdgeColumns RowsAsColumns(const Array& picks) {
  return {View(picks.Row(0)), View(picks.Row(1)), View(picks.Row(2))};
}

// Returns the picks as the three rows of EdgeColumns, by position in `csr`.
Array PickFor(StreamContext& ctx, const HopView& view, const Asked& asked,
              const Csr& csr) {
  RowPicker picker(ctx, view, csr, SpanOf(asked.held));
  RequireHostMemory(static_cast<double>(picker.size()) * kBytesPerPick,
                    "the batch");
  Array picks =
      NewArray(ctx, "picks", {DType::kInt64, 3, picker.size()}, Use::kScratch);
  for (EdgeColumns out = RowsAsColumns(picks); !out.ids.empty();) {
    const int64_t made = picker.Next(asked.codes, 0, out);
    out = out.subspan(made, out.ids.size() - made);
    Poll();
  }
  return picks;
}

}  // namespace

void AnswerHop(StreamContext& ctx, const Shard& shard, const Plan& plan,
               MessageReader& question, Message& answer) {
  Request request{{static_cast<uint64_t>(question.Take()), question.Take(),
                   question.Take()}};
  const auto hop = static_cast<int>(question.Take());
  const auto times = question.TakeList();
  request.root_times =
      Array::Borrow(times.data(), {DType::kInt64, times.size()});
  request.excluded = ExcludedSlots(
      plan, ReadExcluded(shard, plan, MessageReader(question.TakeList())));
  const auto locate = question.Take(plan.num_edge_types());
  std::vector<Asked> nodes;
  nodes.reserve(plan.num_node_types());
  for (int type = 0; type < plan.num_node_types(); ++type) {
    nodes.push_back(ReadNodes(shard, plan, type, question));
  }

  std::vector<int64_t> counts;
  for (int type = 0; type < plan.num_edge_types(); ++type) {
    const HopView view(plan, request, hop, type);
    const Asked& asked = nodes[plan.edges[type].row_type];
    const Array picks = PickFor(ctx, view, asked, plan.edges[type].csr);
    const auto [neighbors, rows, positions] = RowsAsColumns(picks);
    const Shard::EdgeIds id_of = shard.edge_ids(type);
    counts.assign(asked.codes.size(), 0);
    for (int64_t i = 0; i < rows.size();
         ++i) {  // Edge ids take the rows' place.
      PollAt(i);
      ++counts[rows[i]];
      rows[i] = id_of(view.NodeOf(asked.held[rows[i]]), positions[i]);
    }
    answer.PutList(SpanOf(counts));
    answer.Attach(picks.Row(0));
    answer.Attach(picks.Row(1));
    answer.Attach(locate[type] != 0 ? picks.Row(2) : Array());
  }
  ctx.EndStage("pick");
}

}  // namespace graph::detail
