#pragma once

#include "array/arrays.h"
#include "runtime/polling.h"

namespace graph::detail {

/// Has the system supply the pages of a new array, one after another. Scattered
/// writes would ask for all of them in their first few steps, between two
/// polls.
inline void TouchPages(const Array& fresh) {
  constexpr int64_t kPage = 4096;
  const auto bytes = View<std::byte>(fresh);
  ForEachPolled(0, bytes.size() / kPage,
                [=](int64_t page) { bytes[page * kPage] = {}; });
}

}  // namespace graph::detail
