#pragma once

#include "sampling/request.h"
#include "sampling/rules/rule.h"

namespace graph::detail {

/// One hop over one edge type, as a kernel sees it.
class HopView {
 public:
  /// A hop of -1 takes every eligible edge.
  HopView(const Plan& plan, const Request& request, int hop, int type);

  GRAPH_HOST_DEVICE const Rows& rows() const { return rows_; }
  GRAPH_HOST_DEVICE int64_t fanout() const { return quota_.fanout; }
  /// Whether codes are node ids, and picks are distinct and uniform over whole
  /// rows. KeyOf is then key().With(node).
  bool plain() const {
    return rows_.plain() && !quota_.replace && uniform_ && !disjoint();
  }
  bool uniform() const { return uniform_; }
  bool disjoint() const { return row_codec_.disjoint(); }
  Key key() const { return key_; }
  GRAPH_HOST_DEVICE int64_t NodeOf(int64_t code) const {
    return row_codec_.Node(code);
  }
  /// In place, as copying a row just written field by field stalls a CPU.
  GRAPH_HOST_DEVICE void Open(int64_t code, Row& row) const {
    row = rows_.Whole(row_codec_.Node(code));
    rows_.Narrow(row, row_codec_.Root(code), quota_);
  }
  GRAPH_HOST_DEVICE Row Open(int64_t code) const {
    Row row;
    Open(code, row);
    return row;
  }
  /// For a driver that takes the steps of Open one by one. Requires times.
  TimeRange TimesOf(int64_t code) const {
    return rows_.root_times[row_codec_.Root(code)];
  }
  Quota quota() const { return quota_; }
  GRAPH_HOST_DEVICE Key KeyOf(int64_t code) const {
    const Key key = shared_key_ ? key_ : key_.With(row_codec_.Node(code));
    return row_codec_.disjoint() ? key.With(row_codec_.Root(code)) : key;
  }
  /// What to add to a neighbour's global id for its code.
  GRAPH_HOST_DEVICE int64_t TreeOf(int64_t code) const {
    return neighbor_codec_.Code(row_codec_.Root(code), 0);
  }

  /// The rule's place in PickRules, and what it is made from.
  int rule() const { return rule_; }
  PickRule rule_options() const { return {quota_.replace, weighted_}; }

 private:
  Rows rows_;
  Quota quota_;
  NodeCodec row_codec_, neighbor_codec_;
  Key key_;
  int rule_;
  bool shared_key_, uniform_, weighted_;
};

}  // namespace graph::detail
