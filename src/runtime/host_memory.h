#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "graph/allocator.h"

namespace graph::detail {

/// Buffers of this size and more are mapped and pooled; malloc serves the rest.
inline constexpr size_t kLargeBuffer = size_t{128} << 10;

/// Allocates host memory, on huge pages where it is large enough for them.
std::shared_ptr<Buffer> AllocateHost(size_t bytes);

/// Maps part of a file, sharing its pages with every process that maps it. A
/// write changes a private copy of the page, so it neither faults nor reaches
/// the file. The descriptor may be closed afterwards.
std::shared_ptr<Buffer> MapFile(int descriptor, int64_t offset, size_t bytes);

/// The machine's physical memory, or the control group's limit if that is less.
/// `root` is the folder that has proc and sys.
size_t TotalHostBytes(std::string_view root = "/");

/// What this process could still allocate and touch, given the machine and its
/// control group.
size_t AvailableHostBytes();

/// Throws OutOfMemory if `bytes` more cannot fit. Linux would grant the address
/// space and kill the process when it touches the pages.
void RequireHostMemory(double bytes, std::string_view purpose);

}  // namespace graph::detail
