// The inner loops of converting an edge file, one stretch of edges at a time.
// They are bound by memory latency, so tables are kept small and prefetched.
// Ids come straight from Python, and each function checks them first.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/check.h"

namespace graph::detail {

inline constexpr size_t kBulkAhead = 32;

template <typename Id>
void RequireBelow(std::span<const Id> ids, size_t limit) {
  const auto last = static_cast<Id>(std::min<int64_t>(
      static_cast<int64_t>(limit) - 1, std::numeric_limits<Id>::max()));
  Id outside = 0;  // As wide as an id, so that the loop is vectorized.
  for (const Id id : ids) outside |= Id{id < 0} | Id{id > last};
  GRAPH_CHECK_ARG(outside == 0, "an id lies outside [0, ", limit, ")");
}

/// Whether a cell of `text` starts with a zero that has a digit or a letter
/// after it, as in 007 or 0x7, or with "-0". Parsing would lose that zero.
inline bool HasPaddedNumber(std::string_view text, char delimiter) {
  uint8_t found = text.size() > 1 && text[0] == '0' && text[1] >= '0';
  for (size_t i = 2; i < text.size(); ++i) {
    const char before = text[i - 2];
    const uint8_t starts_cell = (before <= '"') | (before == delimiter);
    const uint8_t zero = text[i - 1] == '0';
    const uint8_t minus = text[i - 1] == '-';
    const uint8_t minus_zero = minus & (text[i] == '0');
    found |= starts_cell & ((zero & (text[i] >= '0')) | minus_zero);
  }
  return found != 0 || text.starts_with("-0");
}

/// A set of small integers that gives each member its rank, in two bits an
/// integer: a word holds 32 membership bits and the count of members before it.
class RankedSet {
 public:
  explicit RankedSet(int32_t limit) {
    GRAPH_CHECK_ARG(limit >= 0, "limit is ", limit, "; give a count");
    words_.resize(limit / kBits + 1);
  }

  /// Several threads may insert at once.
  void Insert(std::span<const int32_t> ids) {
    RequireBelow(ids, words_.size() * kBits);
    for (size_t i = 0; i < ids.size(); ++i) {
      Prefetch(ids, i);
      const std::atomic_ref members(words_[ids[i] / kBits].members);
      const uint32_t bit = Bit(ids[i]);
      if ((members.load(std::memory_order_relaxed) & bit) == 0) {
        members.fetch_or(bit, std::memory_order_relaxed);
      }
    }
  }

  /// Ends the insertions, and returns the members in order.
  std::vector<int32_t> Finish() {
    std::vector<int32_t> all;
    for (size_t i = 0; i < words_.size(); ++i) {
      words_[i].before = static_cast<int32_t>(all.size());
      for (uint32_t rest = words_[i].members; rest != 0; rest &= rest - 1) {
        all.push_back(static_cast<int32_t>(i * kBits) + std::countr_zero(rest));
      }
    }
    return all;
  }

  void Rank(std::span<const int32_t> ids, int32_t* ranks) const {
    RequireBelow(ids, words_.size() * kBits);
    for (size_t i = 0; i < ids.size(); ++i) {
      Prefetch(ids, i);
      const Word word = words_[ids[i] / kBits];
      ranks[i] = word.before + CountBits(word.members & (Bit(ids[i]) - 1));
    }
  }

 private:
  static constexpr uint32_t kBits = 32;

  struct Word {
    uint32_t members = 0;
    int32_t before = 0;
  };

  static uint32_t Bit(uint32_t id) { return 1U << (id % kBits); }

  // Without the instruction, std::popcount is a call into the runtime library.
  static int32_t CountBits(uint32_t bits) {
    bits -= (bits >> 1) & 0x55555555U;
    bits = (bits & 0x33333333U) + ((bits >> 2) & 0x33333333U);
    bits = (bits + (bits >> 4)) & 0x0F0F0F0FU;
    return static_cast<int32_t>((bits * 0x01010101U) >> 24);
  }

  void Prefetch(std::span<const int32_t> ids, size_t i) const {
    const size_t later = std::min(i + kBulkAhead, ids.size() - 1);
    __builtin_prefetch(&words_[ids[later] / kBits]);
  }

  std::vector<Word> words_;
};

/// Adds one to counts[id] for each id. The count's low byte lives in `low`,
/// which is eight times smaller, and only its carries reach `counts`.
template <typename Id>
void CountIds(std::span<const Id> ids, std::span<uint8_t> low,
              std::span<int64_t> counts) {
  RequireBelow(ids, std::min(low.size(), counts.size()));
  for (size_t i = 0; i < ids.size(); ++i) {
    __builtin_prefetch(&low[ids[std::min(i + kBulkAhead, ids.size() - 1)]]);
    if (++low[ids[i]] == 0) counts[ids[i]] += 256;
  }
}

/// Sets out[i] to table[ids[i]].
template <typename Id, typename Value>
void LookUp(std::span<const Id> ids, std::span<const Value> table,
            int32_t* out) {
  RequireBelow(ids, table.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    __builtin_prefetch(&table[ids[std::min(i + kBulkAhead, ids.size() - 1)]]);
    out[i] = static_cast<int32_t>(table[ids[i]]);
  }
}

/// A stable counting sort by key, to be applied to any number of columns.
class Grouping {
 public:
  Grouping(std::span<const int32_t> keys, size_t num_keys)
      : keys_(keys), offsets_(num_keys + 1) {
    RequireBelow(keys, num_keys);
    for (const int32_t key : keys) ++offsets_[key + 1];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  }

  /// Where each key's values start, and then their total.
  const std::vector<int64_t>& offsets() const { return offsets_; }

  /// `values` and `out` have one item for each key given.
  template <typename Value>
  void Apply(const Value* values, Value* out) const {
    std::vector<int64_t> next = offsets_;
    for (size_t i = 0; i < keys_.size(); ++i) {
      Value* to = out + next[keys_[i]]++;
      *to = values[i];
      // The hardware follows a few streams of stores, not one for each key.
      __builtin_prefetch(reinterpret_cast<const char*>(to) + 64, 1);
    }
  }

 private:
  std::span<const int32_t> keys_;
  std::vector<int64_t> offsets_;
};

}  // namespace graph::detail
