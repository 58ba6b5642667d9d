#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "graph/allocator.h"

namespace graph::detail {

/// A cache of the rows that are asked for most, in a fixed number of bytes.
/// The page cache would keep a whole page for each of them.
///
/// A row may sit in any of the eight slots of one set. A hit raises its score.
/// A miss takes a slot whose score is zero, or else lowers one score, so rows
/// that are read once pass by without driving out those that are read often.
///
/// Thread-safe, and never waits: a set that another thread holds counts as a
/// miss. A lock inherited through fork therefore costs one set, and no hang.
class HotRows {
 public:
  HotRows(int64_t budget_bytes, int64_t row_bytes);

  /// Rows are found only under the generation with which they were offered.
  uint64_t generation() const { return generation_; }
  /// Forgets every row.
  void Clear() { ++generation_; }

  /// Copies the row to `out`, if it is held.
  bool Find(uint64_t generation, int64_t row, std::byte* out);
  /// Takes a row that Find did not have, if it is worth a slot.
  void Offer(uint64_t generation, int64_t row, const std::byte* values);

 private:
  static constexpr int kWays = 8;

  // All zeros is an empty set, so untouched ones take no memory.
  struct Set {
    uint8_t locked;
    uint8_t hand;  // Where the next search for a slot starts.
    std::array<uint8_t, kWays> scores;
    uint64_t generation;
    std::array<int64_t, kWays> rows;
  };
  class Hold;

  std::byte* Slot(const Set& set, int way) const;

  int64_t row_bytes_;
  int64_t num_sets_;
  std::shared_ptr<Buffer> sets_, slots_;
  std::atomic<uint64_t> generation_ = 1;
};

}  // namespace graph::detail
