#include "array/cpu/dictionary.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "runtime/check.h"
#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

constexpr int64_t kGroup = 64;
constexpr uint32_t kWordBytes = 8;
constexpr uint64_t kOffsetMask = (uint64_t{1} << 40) - 1;

uint64_t Scramble(uint64_t value) {
  value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15U;
  value = (value ^ (value >> 29)) * 0xBF58476D1CE4E5B9U;
  return value ^ (value >> 32);
}

uint64_t Word(const uint8_t* bytes, uint32_t count) {
  uint64_t word = 0;
  if (count >= kWordBytes) {
    std::memcpy(&word, bytes, kWordBytes);
    return word;
  }
  for (uint32_t i = 0; i < count; ++i) word = word << 8 | bytes[i];
  return word;
}

}  // namespace

struct Dictionary::Key {
  Key() = default;
  Key(const uint8_t* data, int64_t begin, int64_t end)
      : bytes(data + begin), length(end - begin), hash(length) {
    for (uint32_t at = 0; at < length; at += kWordBytes) {
      word = Word(bytes + at, length - at);
      hash = Scramble(hash + word);
    }
  }

  bool is_short() const { return length <= kWordBytes; }
  Slot ToSlot(int64_t offset, int64_t code) const {
    return {is_short() ? word : (hash & ~kOffsetMask) | offset, length,
            static_cast<int32_t>(code)};
  }

  const uint8_t* bytes = nullptr;
  uint32_t length = 0;
  uint64_t hash = 0;
  uint64_t word = 0;
};

// Returns the key's slot, or the empty one that it would take.
Dictionary::Slot& Dictionary::Find(const Key& key) {
  for (uint64_t at = key.hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.code < 0) return slot;
    if (slot.length != key.length) continue;
    if (key.is_short()) {
      if (slot.word == key.word) return slot;
    } else if ((slot.word ^ key.hash) <= kOffsetMask &&
               std::memcmp(&data_[slot.word & kOffsetMask], key.bytes,
                           key.length) == 0) {
      return slot;
    }
  }
}

int32_t Dictionary::Insert(const Key& key) {
  Slot& slot = Find(key);
  if (slot.code >= 0) return slot.code;
  GRAPH_CHECK_ARG(size() < std::numeric_limits<int32_t>::max() &&
                      data_.size() <= kOffsetMask,
                  "the distinct ids are past the limit of 2^31 - 1, or of 2^40 "
                  "bytes; number the nodes from 0 and pass ids='index'");
  data_.insert(data_.end(), key.bytes, key.bytes + key.length);
  offsets_.push_back(static_cast<int64_t>(data_.size()));
  slot = key.ToSlot(offsets_[size() - 1], size() - 1);
  return slot.code;
}

void Dictionary::Reserve(int64_t count) {
  const size_t wanted = std::bit_ceil(static_cast<size_t>(2 * count));
  if (wanted <= slots_.size()) return;
  // The strings are enough to fill the new table, so the old one goes first.
  slots_ = {};
  memory_.reset();
  memory_ = AllocateHost(wanted * sizeof(Slot));
  slots_ = {reinterpret_cast<Slot*>(memory_->data()), wanted};
  std::ranges::fill(slots_, Slot{0, 0, -1});
  for (int64_t code = 0; code < size(); ++code) {
    const Key key(data_.data(), offsets_[code], offsets_[code + 1]);
    Find(key) = key.ToSlot(offsets_[code], code);
  }
}

void Dictionary::Encode(std::span<const int64_t> offsets,
                        std::span<const uint8_t> data, int32_t* codes) {
  GRAPH_CHECK_ARG(!offsets.empty() && offsets.front() >= 0 &&
                      offsets.back() <= std::ssize(data) &&
                      std::ranges::is_sorted(offsets),
                  "the offsets of strings must rise within their data");
  const int64_t total = std::ssize(offsets) - 1;
  std::array<Key, kGroup> keys;
  for (int64_t first = 0; first < total; first += kGroup) {
    const int64_t count = std::min(kGroup, total - first);
    Reserve(size() + count);
    const uint64_t mask = slots_.size() - 1;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t begin = offsets[first + i], end = offsets[first + i + 1];
      GRAPH_CHECK_ARG(end - begin <= std::numeric_limits<int32_t>::max(),
                      "a string has ", end - begin, " bytes; keep it to 2 GiB");
      keys[i] = Key(data.data(), begin, end);
      __builtin_prefetch(&slots_[keys[i].hash & mask]);
    }
    for (int64_t i = 0; i < count; ++i) {
      if (keys[i].is_short()) continue;
      const Slot& likely = slots_[keys[i].hash & mask];
      if (likely.length > kWordBytes) {
        __builtin_prefetch(&data_[likely.word & kOffsetMask]);
      }
    }
    for (int64_t i = 0; i < count; ++i) codes[first + i] = Insert(keys[i]);
  }
}

}  // namespace graph::detail
