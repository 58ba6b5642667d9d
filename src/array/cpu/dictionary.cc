#include "array/cpu/dictionary.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>

#include "runtime/check.h"
#include "runtime/host_memory.h"
#include "runtime/prefetch.h"

namespace graph::detail {
namespace {

constexpr int64_t kGroup = 256;  // So many strings are under way at once.
constexpr int kLineSlots = 4;
constexpr uint32_t kWordBytes = 8;
constexpr uint64_t kOffsetMask = (uint64_t{1} << 40) - 1;

uint64_t Scramble(uint64_t value) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{value ^ 0xBF58476D1CE4E5B9U} * 0x9E3779B97F4A7C15U;
  return static_cast<uint64_t>(product ^ product >> 64);
}

// Up to eight bytes of data[begin, end), the first in the low bits. One load
// and a mask spare a branch on the length, which no processor can foresee.
uint64_t Word(std::span<const uint8_t> data, int64_t begin, int64_t end) {
  static_assert(std::endian::native == std::endian::little);
  const int64_t count = std::min<int64_t>(end - begin, kWordBytes);
  uint64_t word = 0;
  if (std::ssize(data) - begin >= kWordBytes) [[likely]] {
    std::memcpy(&word, &data[begin], kWordBytes);
  } else {
    for (int64_t i = 0; i < count; ++i)
      word |= uint64_t{data[begin + i]} << 8 * i;
  }
  return word & ~(~uint64_t{0} << 4 * count << 4 * count);
}

// Orders strings that agree before `begin`: seven bytes, and then how many are
// left. Where that is kWordBytes, equal digits leave the order open.
uint64_t Digit(std::span<const uint8_t> data, int64_t begin, int64_t end) {
  return __builtin_bswap64(Word(data, begin, end)) >> 8 << 8 |
         std::min<int64_t>(end - begin, kWordBytes);
}

struct Sortable {
  uint64_t digit;
  int32_t code;
};

// A stable counting sort by each byte in which the digits differ.
void SortByDigit(std::span<Sortable> items, std::span<Sortable> spare) {
  constexpr size_t kFewestCounted = 256;
  if (items.size() < kFewestCounted) {
    std::ranges::sort(items, {}, &Sortable::digit);
    return;
  }
  uint64_t differing = 0;
  for (const Sortable& item : items) differing |= item.digit ^ items[0].digit;
  std::span<Sortable> from = items, to = spare.first(items.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xFF) == 0) continue;
    std::array<int64_t, 256> places{};
    for (const Sortable& item : from) ++places[item.digit >> shift & 0xFF];
    std::exclusive_scan(places.begin(), places.end(), places.begin(),
                        int64_t{0});
    for (const Sortable& item : from)
      to[places[item.digit >> shift & 0xFF]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::copy(from, items.begin());
}

void CheckOffsets(std::span<const int64_t> offsets,
                  std::span<const uint8_t> data) {
  GRAPH_CHECK_ARG(!offsets.empty() && offsets.front() >= 0 &&
                      offsets.back() <= std::ssize(data) &&
                      std::ranges::is_sorted(offsets),
                  "the offsets of strings must rise within their data");
}

}  // namespace

struct Dictionary::Key {
  Key() = default;
  Key(std::span<const uint8_t> data, int64_t begin, int64_t end)
      : bytes(data.data() + begin),
        length(end - begin),
        word(Word(data, begin, end)),
        hash(Scramble(word)) {
    if (is_short()) return;
    for (int64_t at = begin + kWordBytes; at < end; at += kWordBytes)
      hash = Scramble(hash + Word(data, at, end));
    hash = Scramble(hash + length);
  }

  bool is_short() const { return length <= kWordBytes; }
  Slot ToSlot(int64_t offset, int64_t code) const {
    return {is_short() ? word : (hash & ~kOffsetMask) | offset, length,
            static_cast<int32_t>(code)};
  }

  const uint8_t* bytes = nullptr;
  uint32_t length = 0;
  uint64_t word = 0;
  uint64_t hash = 0;
};

// The first slot of a cache line, where the search for the key starts.
inline Dictionary::Slot* Dictionary::Home(const Key& key) {
  return &slots_[key.hash * kLineSlots & (slots_.size() - 1)];
}

// The slot in that line which holds the key, if any does, but for a rare clash.
// It has no branch, since no processor can foresee which slot that is.
inline const Dictionary::Slot& Dictionary::Likely(const Key& key) {
  const Slot* line = Home(key);
  const uint64_t word = key.ToSlot(0, 0).word;
  const uint64_t ignored = key.is_short() ? 0 : kOffsetMask;
  uint32_t found = 1U << (kLineSlots - 1);
  for (int i = 0; i + 1 < kLineSlots; ++i)
    found |= uint32_t{(line[i].word ^ word) <= ignored} << i;
  return line[std::countr_zero(found)];
}

inline bool Dictionary::Holds(const Slot& slot, const Key& key) const {
  if (slot.length != key.length) return false;
  if (key.is_short()) return slot.word == key.word;
  return (slot.word ^ key.hash) <= kOffsetMask &&
         std::memcmp(&data_[slot.word & kOffsetMask], key.bytes, key.length) ==
             0;
}

// Returns the key's slot, or the empty one that it would take.
Dictionary::Slot& Dictionary::Find(const Key& key) {
  for (uint64_t at = key.hash * kLineSlots;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.code < 0 || Holds(slot, key)) return slot;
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
  if (2 * count <= std::ssize(slots_)) return;
  const size_t wanted = std::bit_ceil(static_cast<size_t>(2 * count));
  // The strings are enough to fill the new table, so the old one goes first.
  slots_ = {};
  memory_.reset();
  memory_ = AllocateHost(wanted * sizeof(Slot));
  slots_ = {reinterpret_cast<Slot*>(memory_->data()), wanted};
  std::ranges::fill(slots_, Slot{0, UINT32_MAX, -1});
  std::array<Key, kGroup> keys;
  for (int64_t first = 0; first < size(); first += kGroup) {
    const int64_t last = std::min(first + kGroup, size());
    for (int64_t code = first; code < last; ++code) {
      keys[code - first] = Key(data_, offsets_[code], offsets_[code + 1]);
      __builtin_prefetch(Home(keys[code - first]));
    }
    for (int64_t code = first; code < last; ++code) {
      const Key& key = keys[code - first];
      Find(key) = key.ToSlot(offsets_[code], code);
    }
  }
}

void Dictionary::Encode(std::span<const int64_t> offsets,
                        std::span<const uint8_t> data, int32_t* codes) {
  CheckOffsets(offsets, data);
  const int64_t total = std::ssize(offsets) - 1;
  std::array<Key, kGroup> keys;
  for (int64_t first = 0; first < total; first += kGroup) {
    const int64_t count = std::min(kGroup, total - first);
    Reserve(size() + count);
    int64_t longest = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t begin = offsets[first + i], end = offsets[first + i + 1];
      longest = std::max(longest, end - begin);
      keys[i] = Key(data, begin, end);
      PrefetchFar(Home(keys[i]));
    }
    GRAPH_CHECK_ARG(longest <= INT32_MAX, "a string has ", longest,
                    " bytes; keep it to 2 GiB");
    for (int64_t i = 0; i < count && longest > kWordBytes; ++i) {
      const Slot& slot = Likely(keys[i]);
      if (slot.length == keys[i].length && !keys[i].is_short())
        __builtin_prefetch(&data_[slot.word & kOffsetMask]);
    }
    for (int64_t i = 0; i < count; ++i) {
      const Slot& slot = Likely(keys[i]);
      codes[first + i] = Holds(slot, keys[i]) ? slot.code : Insert(keys[i]);
    }
  }
}

std::vector<int32_t> OrderOfStrings(std::span<const int64_t> offsets,
                                    std::span<const uint8_t> data) {
  CheckOffsets(offsets, data);
  GRAPH_CHECK_ARG(offsets.size() - 1 <= INT32_MAX, "too many strings to sort");
  std::vector<Sortable> items(offsets.size() - 1), spare(items.size());
  for (int32_t i = 0; i < std::ssize(items); ++i) items[i].code = i;
  // Runs of strings, and how many bytes each run is known to have in common.
  std::vector<std::pair<std::span<Sortable>, int64_t>> open = {{items, 0}};
  while (!open.empty()) {
    const auto [run, depth] = open.back();
    open.pop_back();
    for (Sortable& item : run) {
      item.digit =
          Digit(data, offsets[item.code] + depth, offsets[item.code + 1]);
    }
    SortByDigit(run, spare);
    for (size_t first = 0, last = 0; first < run.size(); first = last) {
      while (last < run.size() && run[last].digit == run[first].digit) ++last;
      if (last - first > 1 && (run[first].digit & 0xFF) == kWordBytes)
        open.emplace_back(run.subspan(first, last - first), depth + 7);
    }
  }
  std::vector<int32_t> order(items.size());
  std::ranges::transform(items, order.begin(), &Sortable::code);
  return order;
}

}  // namespace graph::detail
