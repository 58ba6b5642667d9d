// The one loop over hops. A driver supplies its two operations: picking edges,
// and relabelling the neighbours that they lead to.
#pragma once

#include "sampling/hop_view.h"
#include "sampling/sampled.h"

namespace graph::detail {

struct Hop {
  int index;
  /// Whether its neighbours join the subgraph.
  bool relabelled;
  /// Whether no edge of the subgraph comes after its edges.
  bool last;
};

/// What the steps of a batch read. It all outlives them.
struct BatchJob {
  StreamContext& ctx;
  const Plan& plan;
  const Request& request;
  Output output;

  HopView View(int hop, int edge_type) const {
    return {plan, request, hop, edge_type};
  }
  /// The number of hops that the subgraph has.
  int hops_kept() const { return plan.num_hops() - output.outermost; }
};

/// One batch on one kind of device. It starts with the seeds as its frontier.
class HopDriver {
 public:
  virtual ~HopDriver() = default;

  /// Counts or bounds the picks of every edge type, and makes room for them.
  virtual void BeginHop(const Hop& hop) = 0;
  /// Makes some more of the type's picks. False if there are none left.
  virtual bool Pick(int edge_type) = 0;
  /// Gives local ids to the neighbours of the picks just made.
  virtual void Relabel(int edge_type) = 0;
  /// Moves the frontier.
  virtual void EndHop() = 0;

  /// One of these comes last. They write the nodes with the picks, or with
  /// every eligible edge between them.
  virtual Sampled WritePicks() = 0;
  virtual Sampled WriteInduced() = 0;
};

class HopLoop {
 public:
  HopLoop(const BatchJob& job, HopDriver& driver)
      : job_(job), driver_(driver) {}

  int next_hop() const { return next_hop_; }
  int hops_left() const { return job_.plan.num_hops() - next_hop_; }
  void Step();
  /// Takes the steps that are left.
  Sampled Finish();

 private:
  bool induced() const {
    return job_.plan.options.subgraph == SubgraphKind::kInduced;
  }

  BatchJob job_;
  HopDriver& driver_;
  int next_hop_ = 0;
};

}  // namespace graph::detail
