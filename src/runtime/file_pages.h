// Memory that shows a file, as Linux describes it in /proc/self.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "graph/allocator.h"

namespace graph::detail {

/// Where some memory lies in a file.
struct FilePlace {
  std::string path;
  std::string file;  ///< Its device and inode.
  int64_t offset = 0;
  bool shared = false;  ///< Otherwise a write makes a private copy of its page.
};

/// The place of `bytes` at `data`, if they lie in one mapping of a file.
std::optional<FilePlace> FindFilePlace(const void* data, size_t bytes);

/// Whether a write has parted a page from its file, or that cannot be told.
bool HasPrivatePages(const void* data, size_t bytes);

/// The bytes at `place` in a shared, read-only mapping, of which the process
/// has one for each file. Null if the path no longer leads to that file.
std::shared_ptr<Buffer> MapShared(const FilePlace& place, size_t bytes);

/// Has Linux read a mapping, which starts at `data`, onto huge pages. Scattered
/// reads of it are then up to twice as fast. The pages stay the file's, shared
/// with other processes. Where Linux cannot, nothing happens.
void MoveToHugePages(void* data, size_t bytes);

}  // namespace graph::detail
