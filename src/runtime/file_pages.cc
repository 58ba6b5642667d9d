#include "runtime/file_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "runtime/cancel.h"
#include "runtime/fork.h"

namespace graph::detail {
namespace {

class Descriptor {
 public:
  explicit Descriptor(const char* path)
      : number_(open(path, O_RDONLY | O_CLOEXEC)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

class SharedFile : public Buffer {
 public:
  SharedFile(void* data, size_t bytes) : Buffer(data, bytes, Memory::kHost) {}
  ~SharedFile() override { munmap(data(), bytes()); }
};

class FilePart : public Buffer {
 public:
  FilePart(std::shared_ptr<Buffer> whole, int64_t offset, size_t bytes)
      : Buffer(whole->data() + offset, bytes, Memory::kHost),
        whole_(std::move(whole)) {}

 private:
  std::shared_ptr<Buffer> whole_;
};

std::shared_ptr<Buffer> MapWhole(const FilePlace& place) {
  struct stat status {};
  if (stat(place.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return {};
  const Descriptor file(place.path.c_str());
  void* data =
      mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file.number(), 0);
  if (data == MAP_FAILED) return {};
  auto whole = std::make_shared<SharedFile>(data, status.st_size);
  // On overlay file systems, stat numbers a file differently.
  const std::optional<FilePlace> mapped = FindFilePlace(data, 1);
  return mapped && mapped->file == place.file ? whole : nullptr;
}

}  // namespace

std::optional<FilePlace> FindFilePlace(const void* data, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    uintptr_t begin = 0;
    uintptr_t end = 0;
    char dash = 0;
    fields >> std::hex >> begin >> dash >> end;
    if (end <= address) continue;
    FilePlace place;
    std::string rights;
    std::string inode;
    fields >> rights >> place.offset >> place.file >> inode >> std::ws;
    std::getline(fields, place.path);
    if (address < begin || address + bytes > end || inode == "0") break;
    place.file += ' ' + inode;
    place.offset += static_cast<int64_t>(address - begin);
    place.shared = rights.ends_with('s');
    return place;
  }
  return std::nullopt;
}

bool HasPrivatePages(const void* data, size_t bytes) {
  constexpr size_t kEntry = sizeof(uint64_t);
  const auto address = reinterpret_cast<uintptr_t>(data);
  const size_t page_bytes = sysconf(_SC_PAGESIZE);
  const size_t end = (address + bytes + page_bytes - 1) / page_bytes;
  const Descriptor pages("/proc/self/pagemap");
  std::vector<uint64_t> entries;
  for (size_t page = address / page_bytes; page < end; page += entries.size()) {
    entries.resize(std::min<size_t>(end - page, 1 << 16));
    const ssize_t read =
        pread(pages.number(), entries.data(), entries.size() * kEntry,
              static_cast<off_t>(page * kEntry));
    if (read != static_cast<ssize_t>(entries.size() * kEntry)) return true;
    // The top three bits: in memory, in swap, and belonging to a file.
    if (std::ranges::any_of(entries, [](uint64_t entry) {
          return entry >> 61 == 0b100 || entry >> 61 == 0b010;
        })) {
      return true;
    }
  }
  return false;
}

std::shared_ptr<Buffer> MapShared(const FilePlace& place, size_t bytes) {
  // Never destroyed, as threads may outlive main.
  static auto* files = new std::map<std::string, std::weak_ptr<Buffer>>;
  std::shared_ptr<Buffer> whole;
  {
    const auto lock = LockShared();
    std::erase_if(*files, [](auto& entry) { return entry.second.expired(); });
    whole = (*files)[place.file].lock();
  }
  if (!whole || whole->bytes() < place.offset + bytes) {
    whole = MapWhole(place);
    const auto lock = LockShared();
    (*files)[place.file] = whole;
  }
  if (!whole || whole->bytes() < place.offset + bytes) return nullptr;
  return std::make_shared<FilePart>(std::move(whole), place.offset, bytes);
}

void MoveToHugePages(void* data, size_t bytes) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, which old headers lack.
  constexpr size_t kBetweenPolls = size_t{16} << 20;
  for (size_t done = 0; done < bytes; done += kBetweenPolls) {
    Poll();
    const int failed =
        madvise(static_cast<std::byte*>(data) + done,
                std::min(kBetweenPolls, bytes - done), kCollapse);
    // Only pages that are busy say nothing of the rest.
    if (failed != 0 && errno != EAGAIN) return;
  }
}

}  // namespace graph::detail
