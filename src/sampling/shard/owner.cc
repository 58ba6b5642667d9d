#include "runtime/host_memory.h"
#include "runtime/polling.h"
#include "runtime/prefetch.h"
#include "sampling/shard/hops.h"

namespace graph::detail {
namespace {

// A pick's columns here, in two messages, and in the batch.
constexpr double kBytesPerPick = 128;

// Nodes of one type that a rank asks about: by their own codes, which key the
// picks, and by codes that have our row in place of the global id.
struct Asked {
  Span<const int64_t> codes;
  Scratch<int64_t> held;
};

Asked ReadNodes(StreamContext& ctx, const Shard& shard, const Plan& plan,
                int type, MessageReader& question) {
  const Span<const int64_t> codes = View(question.TakeIds());
  Asked asked{codes, {ctx, "rows asked for", codes.size()}};
  const NodeCodec codec(plan, type);
  const Ids places = shard.places(type);
  const auto held = asked.held.span();
  ForEachPrefetched(
      codes.size(),
      [&](int64_t i) { return places.address(codec.Node(codes[i])); },
      [&](int64_t i) {
        const int64_t row = shard.OwnRow(places[codec.Node(codes[i])]);
        held[i] = codec.Code(codec.Root(codes[i]), row);
      });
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

// Turns the positions of picks into the whole graph's edge ids.
class EdgeNamer {
 public:
  EdgeNamer(StreamContext& ctx, Shard::EdgeIds id_of, const HopView& view,
            Span<const int64_t> held)
      : id_of_(id_of),
        shifts_(ctx, "shifts", id_of.count_up() ? held.size() : 0) {
    const auto shifts = shifts_.span();
    ForEachPrefetched(
        shifts.size(),
        [&](int64_t i) { return id_of.address(view.NodeOf(held[i]), 0); },
        [&](int64_t i) { shifts[i] = id_of(view.NodeOf(held[i]), 0); });
  }

  void Name(const EdgeColumns picks) const {
    const auto ids = picks.ids, shifts = shifts_.span();
    const Shard::EdgeIds id_of = id_of_;
    if (id_of.count_up()) {
      for (int64_t i = 0; i < ids.size(); ++i) ids[i] += shifts[picks.rows[i]];
      return;
    }
    ForEachPrefetched(
        ids.size(), [&](int64_t i) { return id_of.address(0, ids[i]); },
        [&](int64_t i) { ids[i] = id_of(0, ids[i]); });
  }

 private:
  Shard::EdgeIds id_of_;
  Scratch<int64_t> shifts_;
};

Array NewColumn(StreamContext& ctx, int64_t count, int64_t limit) {
  return NewArray(ctx, "picks", {IdTypeFor(limit), count}, Use::kScratch);
}

void CopyInto(const Array& column, int64_t start, Span<const int64_t> values) {
  DispatchIds(column, [&]<typename Id>(Span<Id> all) {
    std::ranges::transform(values, all.subspan(start, values.size()).begin(),
                           [](int64_t id) { return static_cast<Id>(id); });
  });
}

// Attaches the lists that OwnersPicks reads, each as narrow as it can be. A
// chunk of picks goes into them while it is in the cache.
void PickFor(StreamContext& ctx, const Shard& shard, const Plan& plan, int type,
             const HopView& view, const Asked& asked, bool locate,
             Message& answer) {
  const Adjacency& edges = plan.edges[type];
  RowPicker picker(ctx, view, edges.csr, asked.held.span());
  const int64_t count = picker.size();
  RequireHostMemory(static_cast<double>(count) * kBytesPerPick, "the batch");
  const EdgeNamer namer(ctx, shard.edge_ids(type), view,
                        count > 0 ? asked.held.span() : Span<int64_t>());
  const int64_t codes = plan.options.disjoint
                            ? INT64_MAX
                            : plan.graph.num_nodes(edges.neighbor_type);
  const Array ends = NewColumn(ctx, asked.codes.size(), count + 1);
  const Array neighbors = NewColumn(ctx, count, codes);
  const Array ids = NewColumn(ctx, count, shard.num_edges(type));
  const Array positions =
      locate ? NewColumn(ctx, count, edges.csr.indices.rows()) : Array();

  const EdgeScratch scratch(ctx, count);
  const Ids end_of(ends);
  FillBytes(ctx, View<uint8_t>(ends), 0);
  for (int64_t done = 0; done < count; Poll()) {
    const EdgeColumns room = scratch.columns().subspan(0, count - done);
    const EdgeColumns picks =
        room.subspan(0, picker.Next(asked.codes, 0, room));
    CopyInto(neighbors, done, picks.neighbors);
    if (locate) CopyInto(positions, done, picks.ids);
    namer.Name(picks);
    CopyInto(ids, done, picks.ids);
    for (const int64_t row : picks.rows) end_of.Set(row, ++done);
  }
  for (const Array& list : {ends, neighbors, ids, positions}) {
    answer.Attach(list);
  }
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
    nodes.push_back(ReadNodes(ctx, shard, plan, type, question));
  }

  for (int type = 0; type < plan.num_edge_types(); ++type) {
    PickFor(ctx, shard, plan, type, HopView(plan, request, hop, type),
            nodes[plan.edges[type].row_type], locate[type] != 0, answer);
  }
  ctx.EndStage("pick");
}

}  // namespace graph::detail
