#include "sampling/hop_view.h"

#include "sampling/rules/registry.h"

namespace graph::detail {

HopView::HopView(const Plan& plan, const Request& request, int hop, int type)
    : rows_(plan.edges[type].rows()),
      row_codec_(plan, plan.edges[type].row_type),
      neighbor_codec_(plan, plan.edges[type].neighbor_type),
      rule_(plan.edges[type].rule),
      shared_key_(kRuleFacts[rule_].shares_key),
      uniform_(kRuleFacts[rule_].name == UniformRule::kName),
      weighted_(plan.edges[type].weighted()) {
  rows_.root_times = View<TimeRange>(request.root_times);
  rows_.excluded = View(request.excluded[type]);
  if (hop >= 0) {
    quota_ = {plan.options.fanouts[hop][type], plan.options.replace,
              plan.options.time.most_recent};
  }
  // Under LABOR, a neighbour has one number for all the edge types that reach
  // it.
  key_ = shared_key_
             ? Key(request.key, Purpose::kLabor)
                   .With(hop)
                   .With(plan.edges[type].neighbor_type)
             : Key(request.key, Purpose::kNeighbors).With(hop).With(type);
}

}  // namespace graph::detail
