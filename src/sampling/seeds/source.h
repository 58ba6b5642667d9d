// A source turns the positions that the epoch order deals to a batch into that
// batch's seeds. It runs on the host, but may leave its negatives to a GPU.
#pragma once

#include <optional>
#include <vector>

#include "graph/seeds.h"
#include "sampling/request.h"

namespace graph::detail {

struct Drawn {
  Seeds seeds = {};
  /// For each group: the positions, within it, of the batch's items.
  std::vector<Array> input_ids = {};
  /// For each group of links: two rows of local ids, links before negatives.
  std::vector<Array> label_index = {};
  /// For each group of links, or for none.
  std::vector<LinkExtras> link_extras = {};
};

/// What drawing a source's negatives reads.
struct NegativeInputs {
  struct End {
    int type = 0;
    Array sums = {}, times = {};  ///< See NegativeEnd.
  };
  struct Group {
    End src = {}, dst = {};
    /// What a strict negative may not be: the group's links, by destination,
    /// and the graph's edges.
    Csr links = {}, edges = {};
    bool edges_by_source = false;
  };

  const Source* source;
  LinkOptions options;
  std::vector<Group> groups = {};

  /// Those that are present.
  std::vector<Array*> Arrays();
};

class Source {
 public:
  explicit Source(Graph graph) : graph_(std::move(graph)) {}
  virtual ~Source() = default;

  const Graph& graph() const { return graph_; }
  /// The number of items in an epoch.
  virtual int64_t Size(int64_t batch_size) const = 0;
  /// `positions` are below Size. Thread-safe.
  virtual Drawn Draw(const Plan& plan, Span<const int64_t> positions,
                     BatchKey key) const = 0;

  /// Builds what Draw would on first use, so that workers need not race to.
  virtual void Prepare(const Plan&) const {}

  /// Nothing unless it draws negatives that a GPU could.
  virtual std::optional<NegativeInputs> Negatives(const Plan&) const {
    return {};
  }
  /// As Draw, but each end of each pair is a seed of its own, and those that a
  /// negative would draw are node 0.
  virtual Drawn DrawWithBlanks(const Plan& plan, Span<const int64_t> positions,
                               BatchKey key) const {
    return Draw(plan, positions, key);
  }
  /// Whether it excludes edges of that type by their ids.
  virtual bool ExcludesById(int /*edge_type*/) const { return false; }

 private:
  Graph graph_;
};

/// Groups of items laid end to end.
class GroupBounds {
 public:
  void Append(int64_t size) { ends_.push_back(total() + size); }
  int64_t total() const { return ends_.empty() ? 0 : ends_.back(); }
  /// For each group, the positions that fall in it, counted from its start.
  std::vector<std::vector<int64_t>> Split(Span<const int64_t> positions) const;

 private:
  std::vector<int64_t> ends_;
};

/// A checked copy of seeds' times as kInt64 or kFloat64, or nothing. Either all
/// groups have times of one kind, or none has: `first` is the first group's.
Array CopyTimes(const Array& times, int64_t count, const Array& first);

/// Collects a batch's seeds by node type, each with the bits of its time.
class SeedLists {
 public:
  explicit SeedLists(int num_types) : nodes_(num_types), times_(num_types) {}

  /// Returns the seed's local id. `times` may be absent.
  int64_t Add(int type, int64_t node, const Array& times = {},
              int64_t item = 0);
  Seeds Finish() const;

 private:
  std::vector<std::vector<int64_t>> nodes_, times_;
  std::optional<DType> time_type_;
};

}  // namespace graph::detail
