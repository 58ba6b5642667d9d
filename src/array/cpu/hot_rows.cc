#include "array/cpu/hot_rows.h"

#include <algorithm>
#include <cstring>

#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

constexpr uint8_t kTopScore = 15;

}  // namespace

// The set of a row, if it could be locked and is not of a later generation.
class HotRows::Hold {
 public:
  Hold(const HotRows& cache, uint64_t generation, int64_t row) {
    if (cache.num_sets_ == 0) return;
    const uint64_t mixed = static_cast<uint64_t>(row) * 0x9E3779B97F4A7C15U;
    Set* set = reinterpret_cast<Set*>(cache.sets_->data()) +
               (mixed >> 16) % cache.num_sets_;
    if (std::atomic_ref(set->locked).exchange(1, std::memory_order_acquire)) {
      return;
    }
    set_ = set;
    if (set->generation < generation) {
      set->generation = generation;
      set->scores.fill(0);
      set->rows.fill(-1);
    }
    current_ = set->generation == generation;
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if (set_) std::atomic_ref(set_->locked).store(0, std::memory_order_release);
  }

  Set* set() const { return current_ ? set_ : nullptr; }

 private:
  Set* set_ = nullptr;
  bool current_ = false;
};

HotRows::HotRows(int64_t budget_bytes, int64_t row_bytes)
    : row_bytes_(row_bytes),
      num_sets_(budget_bytes / (int64_t{sizeof(Set)} + kWays * row_bytes)),
      sets_(AllocateHost(num_sets_ * sizeof(Set))),
      slots_(AllocateHost(num_sets_ * kWays * row_bytes)) {
  // Larger buffers are fresh mappings, which start as zeros.
  if (sets_->bytes() < kLargeBuffer) {
    std::memset(sets_->data(), 0, sets_->bytes());
  }
}

std::byte* HotRows::Slot(const Set& set, int way) const {
  const int64_t number = &set - reinterpret_cast<const Set*>(sets_->data());
  return slots_->data() + (number * kWays + way) * row_bytes_;
}

bool HotRows::Find(uint64_t generation, int64_t row, std::byte* out) {
  const Hold hold(*this, generation, row);
  Set* set = hold.set();
  for (int way = 0; set && way < kWays; ++way) {
    if (set->rows[way] != row) continue;
    if (set->scores[way] < kTopScore) ++set->scores[way];
    std::memcpy(out, Slot(*set, way), row_bytes_);
    return true;
  }
  return false;
}

void HotRows::Offer(uint64_t generation, int64_t row, const std::byte* values) {
  const Hold hold(*this, generation, row);
  Set* set = hold.set();
  if (!set || std::ranges::count(set->rows, row) > 0) return;
  const int start = set->hand++ % kWays;
  for (int step = 0; step < kWays; ++step) {
    const int way = (start + step) % kWays;
    if (set->scores[way] > 0) continue;
    set->rows[way] = row;
    set->scores[way] = 1;
    std::memcpy(Slot(*set, way), values, row_bytes_);
    return;
  }
  --set->scores[start];
}

}  // namespace graph::detail
