#include "runtime/host_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "runtime/check.h"

namespace graph::detail {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = size_t{2} << 20;
// Reading the limits takes about as long as touching 1 MiB.
constexpr double kUncheckedBytes = 256 << 20;

size_t RoundUp(size_t value, size_t step) {
  return (value + step - 1) / step * step;
}

class HeapBuffer : public Buffer {
 public:
  HeapBuffer(void* data, size_t bytes) : Buffer(data, bytes, Memory::kHost) {}
  ~HeapBuffer() override { std::free(data()); }
};

class MappedBuffer : public Buffer {
 public:
  MappedBuffer(void* mapping, size_t length, size_t offset, size_t bytes)
      : Buffer(static_cast<std::byte*>(mapping) + offset, bytes, Memory::kHost),
        mapping_(mapping),
        length_(length) {}
  ~MappedBuffer() override { munmap(mapping_, length_); }

 private:
  void* mapping_;
  size_t length_;
};

[[noreturn]] void Refuse(size_t bytes) {
  Fail<OutOfMemory>("the system refused ", bytes >> 20,
                    " MiB of host memory; lower batch_size, the fan-outs or "
                    "prefetch, or raise the memory limit");
}

// The number after `key` in a file of words, or its first if `key` is empty.
std::optional<size_t> ReadNumber(const std::filesystem::path& path,
                                 std::string_view key = {}) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

struct GroupLimits {
  size_t limit = std::numeric_limits<size_t>::max();
  size_t room = limit;
};

// The tightest among our control group and those above it.
GroupLimits ControlGroupLimits(const std::filesystem::path& root) {
  GroupLimits least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path top =
        root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    std::filesystem::path group = line.substr(line.find(":/") + 2);
    for (;; group = group.parent_path()) {
      const auto limit = ReadNumber(
          top / group / (unified ? "memory.max" : "memory.limit_in_bytes"));
      const auto used = ReadNumber(top / group / "memory.stat",
                                   unified ? "anon" : "total_rss");
      if (limit) {
        least.limit = std::min(least.limit, *limit);
        least.room =
            std::min(least.room, *limit - std::min(*limit, used.value_or(0)));
      }
      if (group.empty()) break;
    }
  }
  return least;
}

}  // namespace

std::shared_ptr<Buffer> AllocateHost(size_t bytes) {
  if (bytes < kLargeBuffer) {
    void* data = nullptr;
    if (posix_memalign(&data, kAlignment, std::max<size_t>(bytes, 1)) != 0) {
      Refuse(bytes);
    }
    return std::make_shared<HeapBuffer>(data, bytes);
  }
  RequireHostMemory(static_cast<double>(bytes), "an array");
  const size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapping = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) Refuse(bytes);
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t offset = slack > 0 ? RoundUp(address, kHugePage) - address : 0;
  auto buffer =
      std::make_shared<MappedBuffer>(mapping, bytes + slack, offset, bytes);
  if (slack > 0) madvise(buffer->data(), bytes, MADV_HUGEPAGE);
  return buffer;
}

std::shared_ptr<Buffer> MapFile(int descriptor, int64_t offset, size_t bytes) {
  struct stat status {};
  GRAPH_CHECK_ARG(fstat(descriptor, &status) == 0 && offset >= 0 &&
                      offset <= status.st_size &&
                      bytes <= static_cast<size_t>(status.st_size - offset),
                  "cannot map ", bytes, " bytes from offset ", offset,
                  " of a file of ", status.st_size, " bytes");
  if (bytes == 0) return AllocateHost(0);
  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  void* mapping = mmap(nullptr, bytes + lead, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE, descriptor, offset - lead);
  if (mapping == MAP_FAILED) Refuse(bytes);
  return std::make_shared<MappedBuffer>(mapping, bytes + lead, lead, bytes);
}

size_t TotalHostBytes(std::string_view root) {
  return std::min<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                          ControlGroupLimits(root).limit);
}

size_t AvailableHostBytes() {
  const auto machine = ReadNumber("/proc/meminfo", "MemAvailable:");
  const size_t room = ControlGroupLimits("/").room;
  return machine ? std::min(*machine << 10, room) : room;
}

void RequireHostMemory(double bytes, std::string_view purpose) {
  if (bytes < kUncheckedBytes) return;
  const size_t available = AvailableHostBytes();
  if (bytes <= static_cast<double>(available)) return;
  Fail<OutOfMemory>(purpose, " needs ", static_cast<int64_t>(bytes / (1 << 20)),
                    " MiB of host memory, but ", available >> 20,
                    " MiB are available; for a batch, lower batch_size or the "
                    "fan-outs");
}

}  // namespace graph::detail
