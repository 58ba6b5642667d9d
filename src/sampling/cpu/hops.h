#pragma once

#include <memory>
#include <vector>

#include "sampling/cpu/edge_writers.h"
#include "sampling/cpu/row_picker.h"
#include "sampling/cpu/visited_nodes.h"

namespace graph::detail {

/// The hops of a batch on one CPU thread.
class CpuHops : public HopDriver {
 public:
  explicit CpuHops(const BatchJob& job);

  void BeginHop(const Hop& hop) override;
  bool Pick(int edge_type) override;
  void Relabel(int edge_type) override;
  void EndHop() override;
  Sampled WritePicks() override;
  Sampled WriteInduced() override;

 protected:
  /// By default from this process's own rows.
  virtual std::unique_ptr<Picks> CountPicks(int hop, int edge_type);

  const BatchJob job_;
  VisitedNodes visited_;

 private:
  struct EdgeType {
    std::unique_ptr<EdgeWriter> subgraph, outermost;
    std::unique_ptr<Picks> picks;
    /// This hop's writers: the one that lends room, and one that gets a copy.
    EdgeWriter *writer = nullptr, *copy = nullptr;
  };

  Subgraph::Edges Induce(int edge_type);

  std::vector<EdgeType> types_;
  Hop hop_{};
  Span<int64_t> just_picked_;
};

}  // namespace graph::detail
