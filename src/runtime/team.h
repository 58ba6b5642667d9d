// A team works on one item. All its members run the same code with the same
// values, and differ only inside the functions that they give to its calls.
#pragma once

#include <cstdint>

#include "runtime/check.h"

namespace graph::detail {

/// One thread, on any device.
struct Solo {
  static constexpr int kSize = 1;

  /// A bit for each member, set if `test(member)`.
  template <typename Test>
  GRAPH_HOST_DEVICE uint32_t Vote(Test test) const {
    return test(0);
  }
  template <typename Work>
  GRAPH_HOST_DEVICE void Each(Work work) const {
    work(0);
  }
  /// One member does `work`, and all see what it wrote.
  template <typename Work>
  GRAPH_HOST_DEVICE void Once(Work work) const {
    work();
  }
};

/// The 32 threads of a warp. A host thread plays them in turn, last to first.
struct Warp {
  static constexpr int kSize = 32;

  template <typename Test>
  GRAPH_HOST_DEVICE uint32_t Vote(Test test) const {
#ifdef __CUDA_ARCH__
    return __ballot_sync(~0U, test(static_cast<int>(threadIdx.x % kSize)));
#else
    uint32_t votes = 0;
    Each([&](int member) { votes |= uint32_t{test(member)} << member; });
    return votes;
#endif
  }

  template <typename Work>
  GRAPH_HOST_DEVICE void Each(Work work) const {
#ifdef __CUDA_ARCH__
    __syncwarp();
    work(static_cast<int>(threadIdx.x % kSize));
    __syncwarp();
#else
    for (int member = kSize; member-- > 0;) work(member);
#endif
  }

  template <typename Work>
  GRAPH_HOST_DEVICE void Once(Work work) const {
    Each([&](int member) {
      if (member == 0) work();
    });
  }
};

GRAPH_HOST_DEVICE inline int CountVotes(uint32_t votes) {
#ifdef __CUDA_ARCH__
  return __popc(votes);
#else
  return __builtin_popcount(votes);
#endif
}

/// Requires a vote.
GRAPH_HOST_DEVICE inline int FirstVoter(uint32_t votes) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(votes)) - 1;
#else
  return __builtin_ctz(votes);
#endif
}

}  // namespace graph::detail
