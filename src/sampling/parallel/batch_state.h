// What the parallel driver knows of a batch. Arrays are sized to upper bounds
// and counts stay on the device, in cells that one wait reads back together.
#pragma once

#include <vector>

#include "sampling/hop_loop.h"
#include "sampling/parallel/relabel.h"

namespace graph::detail {

/// A count on the device, with what the host knows of it.
struct Bounded {
  Cell cell;
  int64_t most;
};

/// The memory that a context keeps from batch to batch. It only ever grows.
struct DriverMemory {
  struct Nodes {
    Array entries, codes, places;
    int64_t most_seen = -1;  ///< The largest count of any batch.

    NodeTable table() const {
      return {View<NodeTable::Entry>(entries), View(codes),
              View<uint32_t>(places)};
    }
  };
  struct Edges {
    Array neighbors, rows, ids, sources;
    int64_t most_seen = -1;
  };

  std::vector<Nodes> nodes;
  std::vector<Edges> edges;
  Array zeros;  ///< A cell of zero, and PrefixSums::finished.
  /// Whether a batch has failed, and may have left entries in the tables.
  bool dirty = false;
};

class Cells {
 public:
  Cells(StreamContext& ctx, Cell zero, int64_t most)
      : ctx_(&ctx), zero_(zero), memory_(ctx, "counts", most) {}

  Cell zero() const { return zero_; }
  Cell New() { return memory_.span().subspan(used_++, 1).data(); }
  /// Waits.
  void Read() { values_ = Download(*ctx_, memory_.span().subspan(0, used_)); }
  /// As of the last Read.
  int64_t operator[](Cell cell) const {
    return cell == zero_ ? 0 : values_[cell - memory_.span().data()];
  }

 private:
  StreamContext* ctx_;
  Cell zero_;
  Scratch<int64_t> memory_;
  int64_t used_ = 0;
  std::vector<int64_t> values_;
};

/// Running totals, by type. Each starts with zero; then come the seeds, for
/// nodes, and each hop.
struct BatchCounts {
  Cells cells;
  std::vector<std::vector<Bounded>> nodes, edges;
};

}  // namespace graph::detail
