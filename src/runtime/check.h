#pragma once

#include <cassert>
#include <sstream>
#include <stdexcept>
#include <string>

#include "graph/error.h"

#ifdef __CUDACC__
#define GRAPH_HOST_DEVICE __host__ __device__
#define GRAPH_KERNEL __device__
#else
#define GRAPH_HOST_DEVICE
#define GRAPH_KERNEL
#endif

namespace graph::detail {

template <typename... Parts>
std::string Join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename Error, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(const Parts&... parts) {
  throw Error(Join(parts...));
}

}  // namespace graph::detail

/// Rejects the caller's input. The rest of the arguments form the message.
#define GRAPH_CHECK_ARG(condition, ...) \
  ((condition) ? void()                 \
               : ::graph::detail::Fail<std::invalid_argument>(__VA_ARGS__))

/// Checks an invariant of our own, in Debug builds.
#if defined(NDEBUG) || defined(__CUDA_ARCH__)
#define GRAPH_ASSERT(condition, ...) assert(condition)
#else
#define GRAPH_ASSERT(condition, ...) \
  ((condition) ? void()              \
               : ::graph::detail::Fail<::graph::MemoryFault>(__VA_ARGS__))
#endif
