#pragma once

#include "sampling/rules/rows.h"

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

/// Layer-neighbour sampling (Balin and Catalyurek, 2023). The random number
/// belongs to the neighbour, not to the row, and each row keeps the edges with
/// the smallest, so rows agree on whom they pick. With weights the number is an
/// exponential variate over the weight. Without parallel edges, one row's picks
/// are distributed as under the other rules. The work follows the degree.
///
/// Its key is the same for all rows of a hop.
struct LaborRule {
  bool replace;
  bool weighted;

  GRAPH_HOST_DEVICE bool IsDirect(const Row&) const { return replace; }

  GRAPH_HOST_DEVICE int64_t At(const Rows& rows, const Row& row, Key key,
                               int64_t pick) const {
    uint32_t best = 0;
    Fill(rows, row, key.With(pick), {&best, 1});
    return best;
  }

  // `picks` is a heap with the worst edge on top.
  GRAPH_HOST_DEVICE void Fill(const Rows& rows, const Row& row, Key key,
                              Span<uint32_t> picks) const {
    const auto ticket_of = [&](int64_t offset) {
      const int64_t neighbor = rows.indices[rows.Position(row, offset)];
      const uint64_t bits = key.With(neighbor).bits();
      return weighted
                 ? Ticket{NegativeLog(bits), rows.Weight(row, offset), offset}
                 : Ticket{bits, 1, offset};
    };
    int64_t size = 0;
    Ticket worst{};
    rows.ForEachEligible(row, [&](int64_t offset) {
      if (size < picks.size()) {
        picks[size++] = static_cast<uint32_t>(offset);
        if (size < picks.size()) return;
        for (int64_t at = size / 2; at-- > 0;) {
          SiftDown(picks, at, ticket_of(picks[at]), ticket_of);
        }
      } else {
        const Ticket ticket = ticket_of(offset);
        if (!ticket.Beats(worst)) return;
        SiftDown(picks, 0, ticket, ticket_of);
      }
      worst = ticket_of(picks[0]);
    });
  }

 private:
  struct Ticket {
    uint64_t number, weight;
    int64_t offset;

    GRAPH_HOST_DEVICE bool Beats(const Ticket& other) const {
      const auto mine = static_cast<__uint128_t>(number) * other.weight;
      const auto theirs = static_cast<__uint128_t>(other.number) * weight;
      return mine != theirs ? mine < theirs : offset < other.offset;
    }
  };

  template <typename TicketOf>
  GRAPH_HOST_DEVICE static void SiftDown(Span<uint32_t> heap, int64_t at,
                                         Ticket ticket, TicketOf ticket_of) {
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
};

}  // namespace graph::detail
