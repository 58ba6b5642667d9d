#pragma once

#include <mutex>

namespace graph::detail {

/// Locks the one mutex that guards the caches and registries which outlive a
/// fork. fork() takes it too, so a child finds them all whole. Hold it for a
/// few instructions, never for each batch, and neither allocate nor free a
/// buffer in it.
[[nodiscard]] std::unique_lock<std::mutex> LockShared();

/// Differs between a process and each of its forked descendants.
int ForkDepth();

}  // namespace graph::detail
