// Picking by a race: each eligible edge holds a ticket, and the smallest win.
// With weights a ticket is an exponential variate over the weight, which picks
// as successive draws do (Efraimidis and Spirakis, 2006). The work follows the
// degree.
#pragma once

#include "sampling/rules/rule.h"

namespace graph::detail {

/// -log2(bits / 2^64), with 36 binary places: each squaring yields one.
GRAPH_HOST_DEVICE inline uint64_t NegativeLog(uint64_t bits) {
  constexpr int kPlaces = 36;
  const int zeros = 64 - BitWidth(bits | 1);
  uint64_t mantissa = (bits | 1) << zeros;
  uint64_t fraction = 0;
  for (int place = 0; place < kPlaces; ++place) {
    mantissa = MultiplyHigh(mantissa, mantissa);
    const uint64_t carried = mantissa >> 63;
    fraction = fraction << 1 | carried;
    mantissa <<= 1 - carried;
  }
  return (static_cast<uint64_t>(zeros + 1) << kPlaces) - fraction;
}

/// The fraction number / weight. A tie goes to the lower offset.
struct Ticket {
  uint64_t number, weight;
  int64_t offset;

  GRAPH_HOST_DEVICE static Ticket Weighted(const Rows& rows, const Row& row,
                                           int64_t offset, Key key) {
    return {NegativeLog(key.bits()), rows.Weight(row, offset), offset};
  }

  GRAPH_HOST_DEVICE bool Beats(const Ticket& other) const {
    const auto mine = static_cast<__uint128_t>(number) * other.weight;
    const auto theirs = static_cast<__uint128_t>(other.number) * weight;
    return mine != theirs ? mine < theirs : offset < other.offset;
  }
};

template <typename TicketOf>
GRAPH_HOST_DEVICE void SiftDown(Span<uint32_t> heap, int64_t at, Ticket ticket,
                                TicketOf ticket_of) {
  for (int64_t child = 2 * at + 1; child < heap.size(); child = 2 * at + 1) {
    Ticket worse = ticket_of(heap[child]);
    if (child + 1 < heap.size()) {
      const Ticket right = ticket_of(heap[child + 1]);
      if (worse.Beats(right)) {
        worse = right;
        ++child;
      }
    }
    if (worse.Beats(ticket)) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = static_cast<uint32_t>(ticket.offset);
}

/// Fills `picks` with the winners, as a heap with the worst on top. The team
/// looks at a ticket each, and those that might win enter one by one, in order.
template <typename Team, typename TicketOf>
GRAPH_HOST_DEVICE void FillByRace(Team team, const Rows& rows, const Row& row,
                                  Span<uint32_t> picks, TicketOf ticket_of) {
  int64_t size = 0;
  Ticket worst{};
  const auto enter = [&](int64_t offset) {
    if (size < picks.size()) {
      team.Once([&] { picks[size] = static_cast<uint32_t>(offset); });
      if (++size < picks.size()) return;
      team.Once([&] {
        for (int64_t at = size / 2; at-- > 0;) {
          PollAt(at);
          SiftDown(picks, at, ticket_of(picks[at]), ticket_of);
        }
      });
    } else {
      const Ticket ticket = ticket_of(offset);
      if (!ticket.Beats(worst)) return;
      team.Once([&] { SiftDown(picks, 0, ticket, ticket_of); });
    }
    worst = ticket_of(picks[0]);
  };
  for (int64_t first = row.begin; first < row.end; first += Team::kSize) {
    PollAt(first - row.begin);
    uint32_t votes = team.Vote([&](int member) {
      const int64_t offset = first + member;
      return rows.IsEligible(row, offset) &&
             (Team::kSize == 1 || size < picks.size() ||
              ticket_of(offset).Beats(worst));
    });
    for (; votes != 0; votes &= votes - 1) enter(first + FirstVoter(votes));
  }
}

}  // namespace graph::detail
