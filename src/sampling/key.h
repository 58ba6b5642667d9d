// Counter-based random numbers. Every batch ever drawn depends on each constant
// in this file; golden hashes in the tests pin them.
#pragma once

#include <cstdint>

#include "graph/sampler.h"
#include "runtime/check.h"

namespace graph::detail {

/// Names the way picks are drawn. It changes if any pick does.
inline constexpr int kStreamVersion = 1;

enum class Purpose { kShuffle, kNeighbors, kNegatives, kWalks, kLabor, kSaint };

GRAPH_HOST_DEVICE inline uint64_t MultiplyHigh(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>((static_cast<__uint128_t>(a) * b) >> 64);
#endif
}

GRAPH_HOST_DEVICE inline int BitWidth(uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

/// 64 random bits, from which further keys are derived.
class Key {
 public:
  Key() = default;
  Key(BatchKey batch, Purpose purpose)
      : Key(Key()
                .With(batch.random_seed)
                .With(batch.epoch)
                .With(batch.index)
                .With(static_cast<int>(purpose))) {}

  /// The key for one `part` of what this key is for.
  GRAPH_HOST_DEVICE Key With(uint64_t part) const {
    Key key = *this;
    Mix(key.bits_, part);
    return key;
  }

  /// With, on the bits of one key or a vector of them. The mixer is
  /// SplitMix64's.
  template <typename Bits, typename Part>
  GRAPH_HOST_DEVICE static void Mix(Bits& bits, const Part& part) {
    bits ^= (part + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    bits ^= bits >> 31;
  }

  GRAPH_HOST_DEVICE uint64_t bits() const { return bits_; }
  /// A number in [0, limit).
  GRAPH_HOST_DEVICE int64_t Below(uint64_t limit) const {
    return static_cast<int64_t>(MultiplyHigh(bits_, limit));
  }

 private:
  uint64_t bits_ = 0;
};

/// Item `position` of a random permutation of [0, size), computed on its own.
///
/// A Feistel network permutes the smallest power of two that covers `size`, and
/// is applied again until it lands inside. Very small networks mix badly, so
/// the domain has at least eight bits.
GRAPH_HOST_DEVICE inline int64_t Permuted(Key key, int64_t size,
                                          int64_t position) {
  constexpr uint64_t kRounds = 12;
  const int bits = BitWidth(static_cast<uint64_t>(size - 1) | 0xFF);
  const int low_bits = bits / 2;
  const uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  const uint64_t high_mask = (uint64_t{1} << (bits - low_bits)) - 1;
  auto value = static_cast<uint64_t>(position);
  do {
    uint64_t low = value & low_mask;
    uint64_t high = value >> low_bits;
    for (uint64_t round = 0; round < kRounds; round += 2) {
      low ^= key.With(high * kRounds + round).bits() & low_mask;
      high ^= key.With(low * kRounds + round + 1).bits() & high_mask;
    }
    value = high << low_bits | low;
  } while (value >= static_cast<uint64_t>(size));
  return static_cast<int64_t>(value);
}

}  // namespace graph::detail
