#pragma once

namespace graph::detail {

/// Whether functions marked target("avx2,f16c") may be called.
inline bool HasAvx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c");
#else
  return false;
#endif
}

}  // namespace graph::detail
