#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/allocator.h"

namespace graph::detail {

/// Numbers byte strings in order of first appearance, up to 2^31 - 1 of them.
/// One thread uses it at a time.
///
/// A look-up waits for memory, so a string's cache line of slots is prefetched
/// long before, and a string of up to eight bytes lives in its slot.
class Dictionary {
 public:
  /// Sets codes[i] to the number of data[offsets[i], offsets[i + 1]).
  /// @throws std::invalid_argument
  void Encode(std::span<const int64_t> offsets, std::span<const uint8_t> data,
              int32_t* codes);

  /// The distinct strings by number, laid out as Encode takes them.
  const std::vector<int64_t>& offsets() const { return offsets_; }
  const std::vector<uint8_t>& data() const { return data_; }

 private:
  struct Key;
  struct Slot {
    uint64_t word;    // A short string, or part of the hash above its offset.
    uint32_t length;  // No string's, in an empty slot.
    int32_t code;     // Negative in an empty slot.
  };

  int64_t size() const { return static_cast<int64_t>(offsets_.size()) - 1; }
  void Reserve(int64_t count);
  Slot* Home(const Key& key);
  const Slot& Likely(const Key& key);
  bool Holds(const Slot& slot, const Key& key) const;
  Slot& Find(const Key& key);
  int32_t Insert(const Key& key);

  std::vector<int64_t> offsets_ = {0};
  std::vector<uint8_t> data_;
  std::shared_ptr<Buffer> memory_;
  std::span<Slot> slots_;  // A power of two, at most half full.
};

/// The numbers of strings, laid out as Encode takes them, in the order of their
/// bytes. It sorts by seven bytes at a time, which it keeps beside each number.
std::vector<int32_t> OrderOfStrings(std::span<const int64_t> offsets,
                                    std::span<const uint8_t> data);

}  // namespace graph::detail
