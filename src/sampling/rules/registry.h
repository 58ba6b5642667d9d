// Every pick rule. Each driver is compiled for all that are listed here.
#pragma once

#include <array>
#include <tuple>

#include "sampling/rules/labor.h"
#include "sampling/rules/spaced.h"
#include "sampling/rules/uniform.h"
#include "sampling/rules/weighted.h"

namespace graph::detail {

using PickRules = std::tuple<UniformRule, WeightedRule, WeightedDrawRule,
                             LaborRule, SpacedRule>;

struct RuleFacts {
  std::string_view name;
  bool shares_key, takes_weights;
};

inline constexpr auto kRuleFacts = std::apply(
    []<typename... Rule>(Rule...) {
      return std::array{
          RuleFacts{Rule::kName, Rule::kSharesKey, Rule::kTakesWeights}...};
    },
    PickRules{});

/// Calls `function` with rule number `index`.
template <int kIndex = 0, typename Function>
void WithRule(int index, PickRule options, Function function) {
  if constexpr (kIndex < std::tuple_size_v<PickRules>) {
    if (index != kIndex) return WithRule<kIndex + 1>(index, options, function);
    function(std::tuple_element_t<kIndex, PickRules>{options});
  }
}

}  // namespace graph::detail
