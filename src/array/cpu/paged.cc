#include "array/cpu/paged.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "array/arrays.h"
#include "array/cpu/hot_rows.h"
#include "runtime/host_memory.h"
#include "runtime/polling.h"

namespace graph::detail {
namespace {

// Linux reads no more than its read-ahead size on one advice, by default this.
constexpr int64_t kLongestRead = int64_t{128} << 10;
// Enough to keep a disk busy, and too little to be evicted before it is used.
constexpr int64_t kBytesAhead = int64_t{4} << 20;

class StoredFile : public Buffer {
 public:
  StoredFile(void* mapping, size_t bytes, std::string store)
      : Buffer(mapping, bytes, Memory::kHost), store_(std::move(store)) {}
  ~StoredFile() override { munmap(data(), bytes()); }

  const std::string& store() const { return store_; }

 private:
  std::string store_;
};

class PagedFile final : public StoredFile {
 public:
  PagedFile(void* mapping, Shape shape, int64_t cache_bytes, std::string store)
      : StoredFile(mapping, shape.bytes(), std::move(store)),
        row_bytes(shape.row_bytes()),
        cache(cache_bytes, row_bytes) {}

  const int64_t row_bytes;
  HotRows cache;
  std::atomic<uint64_t> version = 0;
};

PagedFile* FileOf(const Array& array) {
  return dynamic_cast<PagedFile*>(array.buffer().get());
}

// Gathers byte ranges into runs of pages, and asks for each run.
class Reads {
 public:
  explicit Reads(std::byte* first_page) : base_(first_page) {}
  Reads(const Reads&) = delete;
  Reads& operator=(const Reads&) = delete;
  ~Reads() { Flush(); }

  void Add(const std::byte* data, int64_t bytes) {
    const int64_t begin = (data - base_) & -page_;
    const int64_t end = (data - base_ + bytes + page_ - 1) & -page_;
    if (end < begin_ || begin > end_) {
      Flush();
      begin_ = end_ = begin;
    }
    begin_ = std::min(begin_, begin);
    end_ = std::max(end_, end);
  }

  void Flush() {
    for (; begin_ < end_; begin_ += kLongestRead) {
      // If the advice fails, the pages are still read when they are touched.
      madvise(base_ + begin_, std::min(end_ - begin_, kLongestRead),
              MADV_WILLNEED);
    }
    begin_ = end_;
  }

  int64_t page_bytes() const { return page_; }

 private:
  std::byte* base_;
  const int64_t page_ = sysconf(_SC_PAGESIZE);
  int64_t begin_ = 0, end_ = 0;
};

}  // namespace

Array MapStored(int descriptor, Shape shape, std::optional<int64_t> cache_bytes,
                std::string store) {
  struct stat status {};
  GRAPH_CHECK_ARG(
      fstat(descriptor, &status) == 0 && status.st_size == shape.bytes(),
      "the file has ", status.st_size, " bytes; it needs ", shape.bytes());
  GRAPH_CHECK_ARG(cache_bytes.value_or(0) >= 0, "cache_bytes is ", *cache_bytes,
                  "; use 0 or more");
  if (shape.bytes() == 0) return {AllocateHost(0), shape};
  void* mapping = mmap(nullptr, shape.bytes(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  if (mapping == MAP_FAILED) {
    Fail<OutOfMemory>("the system refused to map ", shape.bytes() >> 20,
                      " MiB of the store; raise the limit on address space "
                      "(ulimit -v), or allow overcommit");
  }
  if (!cache_bytes) {
    return {
        std::make_shared<StoredFile>(mapping, shape.bytes(), std::move(store)),
        shape};
  }
  return {std::make_shared<PagedFile>(mapping, shape, *cache_bytes,
                                      std::move(store)),
          shape};
}

std::string_view StoreOf(const Array& array) {
  const auto* file = dynamic_cast<const StoredFile*>(array.buffer().get());
  return file ? file->store() : std::string_view();
}

bool IsPaged(const Array& array) { return FileOf(array) != nullptr; }

void ReadAhead(const Array& array, Span<const int64_t> rows, int64_t count) {
  const PagedFile* file = FileOf(array);
  if (!file) return;
  Reads reads(file->data());
  int64_t asked = 0;
  for (const int64_t row : rows) {
    PollAt(asked++);
    reads.Add(array.data() + row * array.row_stride(),
              count * array.row_stride());
  }
}

void ReadRunsAhead(Span<const uint64_t> values, Span<const int64_t> offsets,
                   Span<const int64_t> runs) {
  if (values.empty()) return;
  const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
  const auto into_page = reinterpret_cast<uintptr_t>(bytes) % getpagesize();
  Reads reads(const_cast<std::byte*>(bytes - into_page));
  ForEachPolled(0, runs.size(), [&](int64_t i) {
    const int64_t first = offsets[runs[i]];
    const int64_t size = 8 * (offsets[runs[i] + 1] - first);
    if (size > 0 && size <= kLongestRead) reads.Add(bytes + 8 * first, size);
  });
}

bool GatherPaged(const Array& table, const Array& index, const Array& out) {
  PagedFile* file = FileOf(table);
  if (!file || table.data() != file->data() ||
      table.shape().row_bytes() != file->row_bytes || !table.is_contiguous()) {
    return false;
  }
  const int64_t bytes = file->row_bytes;
  const uint64_t generation = file->cache.generation();
  const Ids ids(index);
  std::vector<std::pair<int64_t, std::byte*>> misses;
  for (int64_t i = 0; i < ids.size(); ++i) {
    PollAtRow(i, bytes);
    std::byte* to = out.data() + i * bytes;
    if (!file->cache.Find(generation, ids[i], to)) {
      misses.emplace_back(ids[i], to);
    }
  }
  SortPolled(misses);

  Reads reads(file->data());
  const size_t step = kBytesAhead / 2 / (bytes + reads.page_bytes()) + 1;
  size_t asked = 0;
  for (size_t i = 0; i < misses.size(); ++i) {
    if (i % step == 0) {
      Poll();
      for (; asked < std::min(i + 2 * step, misses.size()); ++asked) {
        reads.Add(table.data() + misses[asked].first * bytes, bytes);
      }
      reads.Flush();
    }
    const auto [row, to] = misses[i];
    std::memcpy(to, table.data() + row * bytes, bytes);
    file->cache.Offer(generation, row, to);
  }
  return true;
}

void NoteVersion(const Array& table, uint64_t version) {
  PagedFile* file = FileOf(table);
  if (file && file->version.exchange(version) != version) file->cache.Clear();
}

}  // namespace graph::detail
