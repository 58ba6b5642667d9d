#pragma once

#include <mutex>

namespace graph::detail {

/// Locks the one mutex that guards every object which outlives a fork: pools,
/// caches and registries. fork() takes it too, so a child finds them all whole.
/// Hold it for a few instructions, and never allocate or free a buffer in it.
[[nodiscard]] std::unique_lock<std::mutex> LockShared();

/// Differs between a process and each of its forked descendants.
int ForkDepth();

}  // namespace graph::detail
