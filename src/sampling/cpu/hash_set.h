// A hash table sized to the batch, with four bytes an entry so that it stays in
// the cache. An entry holds a tag above one more than a local id, and zero is
// empty. Buckets of eight fill in order, and spill into the next.
//
// The hash permutes the bits of a code. Its top bits choose the home bucket and
// the next ones go into the tag, so for codes of up to 28 bits the two identify
// the code. For longer codes, and for an entry that has spilled, the node list
// confirms a match.
#pragma once

#include "sampling/cpu/node_set.h"

namespace graph::detail {

class HashSet final : public NodeSet {
 public:
  HashSet(StreamContext& ctx, int64_t limit);

  void Relabel(StreamContext& ctx, Span<int64_t> codes) override;
  int64_t Find(int64_t code) const override;

 private:
  /// A code's entry, or the empty one that it would take under `tag`.
  struct Place {
    uint32_t* entry;
    uint32_t tag;
  };

  struct Table {
    Span<uint32_t> entries;
    uint64_t multiplier;
    int bits;  // Of a position in `entries`.
    uint32_t local_mask;

    uint32_t Home(int64_t code) const;
    uint32_t Tag(int64_t code) const;
  };

  bool Suits(int64_t limit) const override;
  void Forget(int64_t limit) override;
  void Enter(StreamContext& ctx, int64_t begin) override;

  void Clear(int64_t entries);
  /// Returns whether it had to grow, and has entered the whole list again.
  bool GrowFor(StreamContext& ctx, int64_t nodes);
  Place Probe(int64_t code) const;
  void RelabelBlock(Span<int64_t> codes);

  Scratch<uint32_t> memory_;
  int code_bits_ = 0;
  Table table_ = {};
};

}  // namespace graph::detail
