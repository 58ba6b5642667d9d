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

/// A random permutation of [0, size), whose items are computed on their own.
///
/// A Feistel network permutes the smallest power of two that covers `size`, and
/// is applied again until it lands inside. Very small networks mix badly, so
/// the domain has at least eight bits.
class Permutation {
 public:
  static constexpr int kRounds = 12;

  GRAPH_HOST_DEVICE Permutation(Key key, int64_t size)
      : key_(key),
        size_(size),
        bits_(BitWidth(static_cast<uint64_t>(size - 1) | 0xFF)) {}

  /// The larger half of a value is below this.
  GRAPH_HOST_DEVICE uint64_t half_limit() const {
    return uint64_t{1} << (bits_ - bits_ / 2);
  }

  /// What one half of a value adds to the other in a round.
  GRAPH_HOST_DEVICE uint64_t Mixed(int round, uint64_t half) const {
    const uint64_t limit =
        round % 2 == 0 ? uint64_t{1} << bits_ / 2 : half_limit();
    return key_.With(half * kRounds + round).bits() & (limit - 1);
  }

  /// `mixed` gives the values of Mixed, from a table if the caller has made
  /// one.
  template <typename Mixer>
  GRAPH_HOST_DEVICE int64_t At(int64_t position, Mixer mixed) const {
    const int low_bits = bits_ / 2;
    auto value = static_cast<uint64_t>(position);
    do {
      uint64_t low = value & ((uint64_t{1} << low_bits) - 1);
      uint64_t high = value >> low_bits;
      for (int round = 0; round < kRounds; round += 2) {
        low ^= mixed(round, high);
        high ^= mixed(round + 1, low);
      }
      value = high << low_bits | low;
    } while (value >= static_cast<uint64_t>(size_));
    return static_cast<int64_t>(value);
  }

 private:
  Key key_;
  int64_t size_;
  int bits_;
};

GRAPH_HOST_DEVICE inline int64_t Permuted(Key key, int64_t size,
                                          int64_t position) {
  const Permutation permutation(key, size);
  return permutation.At(position, [&](int round, uint64_t half) {
    return permutation.Mixed(round, half);
  });
}

}  // namespace graph::detail
