#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace graph::detail {

/// Whether functions marked target("avx2,f16c") may be called.
inline bool HasAvx2() {
#ifdef __x86_64__
  // Older Clangs' builtin does not know F16C.
  static const bool has_f16c = [] {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_F16C) != 0;
  }();
  return __builtin_cpu_supports("avx2") && has_f16c;
#else
  return false;
#endif
}

/// Whether functions marked target("avx512f,f16c") may be called.
inline bool HasAvx512() {
#ifdef __x86_64__
  return HasAvx2() && __builtin_cpu_supports("avx512f");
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

}  // namespace graph::detail
