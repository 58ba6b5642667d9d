#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace graph::detail {

enum class Vectors { kBaseline, kAvx2, kAvx512 };

/// While it lives, its thread uses no wider vectors than `widest`, so that one
/// machine can test the code for all.
class VectorLimit {
 public:
  explicit VectorLimit(Vectors widest)
      : before_(std::exchange(widest_, widest)) {}
  VectorLimit(const VectorLimit&) = delete;
  VectorLimit& operator=(const VectorLimit&) = delete;
  ~VectorLimit() { widest_ = before_; }

  static bool Allows(Vectors vectors) { return vectors <= widest_; }

 private:
  static inline thread_local Vectors widest_ = Vectors::kAvx512;
  Vectors before_;
};

/// Whether functions marked target("avx2,f16c") may be called.
inline bool HasAvx2() {
#ifdef __x86_64__
  // Older Clangs' builtin does not know F16C.
  static const bool has_f16c = [] {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_F16C) != 0;
  }();
  return __builtin_cpu_supports("avx2") && has_f16c &&
         VectorLimit::Allows(Vectors::kAvx2);
#else
  return false;
#endif
}

/// Whether those may be that also need BMI2, and AVX-512's F, CD, DQ, BW, VL.
inline bool HasAvx512() {
#ifdef __x86_64__
  return HasAvx2() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512vl") &&
         VectorLimit::Allows(Vectors::kAvx512);
#else
  return false;
#endif
}

/// Whether one core writes more slowly with streaming stores than into lines
/// that it has prefetched. So do the Xeons of Skylake's design, by a fifth.
inline bool StreamsSlowly() {
#ifdef __x86_64__
  return __builtin_cpu_is("skylake-avx512") ||
         __builtin_cpu_is("cascadelake") || __builtin_cpu_is("cooperlake");
#else
  return false;
#endif
}

/// While it lives, it decides SkipsCaches for its thread, so that one machine
/// can test both ways.
class CacheSkipping {
 public:
  explicit CacheSkipping(bool skips) : before_(std::exchange(chosen_, skips)) {}
  CacheSkipping(const CacheSkipping&) = delete;
  CacheSkipping& operator=(const CacheSkipping&) = delete;
  ~CacheSkipping() { chosen_ = before_; }

  static std::optional<bool> Chosen() { return chosen_; }

 private:
  static inline thread_local std::optional<bool> chosen_;
  std::optional<bool> before_;
};

/// Whether scattered reads of a table of so many `bytes` are faster with
/// PrefetchOnce. On a Zen 1, rows of a few lines then take a quarter less time;
/// Zen 2 is of its family. A smaller table is better left in the caches.
inline bool SkipsCaches([[maybe_unused]] int64_t bytes) {
  if (const auto chosen = CacheSkipping::Chosen()) return *chosen;
#ifdef __x86_64__
  return bytes >= (int64_t{64} << 20) && __builtin_cpu_is("amdfam17h");
#else
  return false;
#endif
}

}  // namespace graph::detail
