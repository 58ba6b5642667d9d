// A request registers the stretches of its range that nobody has, and holds
// every piece that it overlaps. Pieces are exact to the byte: ranges that share
// one belong to one allocation, so a holder keeps the whole piece mapped.
#include "runtime/pinning.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/file_pages.h"
#include "runtime/fork.h"
#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

// The processes of this job on this machine, as its launcher says.
double LocalRanks() {
  for (const char* name : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                           "SLURM_NTASKS_PER_NODE"}) {
    if (const char* count = std::getenv(name)) {
      return static_cast<double>(std::max(std::strtol(count, nullptr, 10), 1L));
    }
  }
  return 1;
}

struct PinRequest {
  Backend& backend;
  std::shared_ptr<Buffer> owner;
  std::byte* data;
  size_t bytes;
  PinLimit limit;
  bool shared = false;  // Whether other ranks would pin the same pages.
  bool read_only = false;
};

struct Piece {
  std::shared_ptr<Buffer> owner, pinned;  // Unpinned before it is freed.
  double cost = 0;  // To the machine, if every rank does as this one.
  int holders = 0;
};

// The mutex is held while the driver works, so that nobody meets a range that
// is half gone. No worker takes it for a batch, and no forked child at all.
struct Pieces {
  std::mutex mutex;
  std::map<std::byte*, Piece> by_start;

  // Never destroyed, as threads may outlive main.
  static Pieces& Get() {
    static auto* pieces = new Pieces;
    return *pieces;
  }

  bool HasRoomFor(double cost) const {
    for (const auto& [start, piece] : by_start) cost += piece.cost;
    return cost <= static_cast<double>(TotalHostBytes()) / 2;
  }

  // The piece that has `at`, or a new one from there. The end if refused.
  auto Cover(const PinRequest& request, std::byte* at) {
    const auto next = by_start.upper_bound(at);
    if (next != by_start.begin()) {
      const auto before = std::prev(next);
      if (at < before->first + before->second.pinned->bytes()) return before;
    }
    std::byte* end = request.data + request.bytes;
    if (next != by_start.end()) end = std::min(end, next->first);
    const double cost =
        static_cast<double>(end - at) * (request.shared ? 1 : LocalRanks());
    if (request.limit == PinLimit::kFairShare && !HasRoomFor(cost)) {
      return by_start.end();
    }
    auto pinned = request.backend.Pin(at, end - at, request.read_only);
    if (!pinned) return by_start.end();
    return by_start.emplace_hint(next, at, Piece{request.owner, pinned, cost});
  }
};

// Some pieces, held.
class Hold {
 public:
  Hold() = default;
  Hold(Hold&&) = default;
  Hold& operator=(Hold&&) = delete;
  ~Hold() {
    if (starts_.empty() || fork_depth_ != ForkDepth()) return;
    Pieces& pieces = Pieces::Get();
    const std::lock_guard lock(pieces.mutex);
    for (std::byte* start : starts_) {
      const auto piece = pieces.by_start.find(start);
      if (--piece->second.holders == 0) pieces.by_start.erase(piece);
    }
  }

  // The address of the request's range for kernels, or null.
  std::byte* Take(const PinRequest& request) {
    Pieces& pieces = Pieces::Get();
    const std::lock_guard lock(pieces.mutex);
    std::byte* mapped = nullptr;
    for (std::byte* at = request.data; at < request.data + request.bytes;) {
      const auto found = pieces.Cover(request, at);
      if (found == pieces.by_start.end()) return nullptr;
      auto& [start, piece] = *found;
      starts_.push_back(start);
      ++piece.holders;
      std::byte* seen = piece.pinned->data() + (at - start);
      if (at == request.data) mapped = seen;
      // Kernels that cannot use the host's addresses may see pieces apart.
      if (seen != mapped + (at - request.data)) return nullptr;
      at = start + piece.pinned->bytes();
    }
    return mapped;
  }

 private:
  std::vector<std::byte*> starts_;
  int fork_depth_ = ForkDepth();
};

class HeldRange : public Pinning {
 public:
  HeldRange(Hold hold, std::byte* mapped, size_t bytes, const void* stands_for)
      : Pinning(mapped, bytes, Memory::kPinned),
        hold_(std::move(hold)),
        stands_for_(stands_for) {}

  bool IsCurrent() const override {
    return stands_for_ == nullptr || !HasPrivatePages(stands_for_, bytes());
  }

 private:
  Hold hold_;
  const void* stands_for_;
};

std::shared_ptr<Pinning> PinRange(const PinRequest& request,
                                  const void* stands_for = nullptr) {
  Hold hold;
  std::byte* mapped = hold.Take(request);
  if (mapped == nullptr) return nullptr;
  return std::make_shared<HeldRange>(std::move(hold), mapped, request.bytes,
                                     stands_for);
}

}  // namespace

// Linux copies each page of a private mapping that is pinned, even to be read,
// and refuses to pin a file's pages for writing. So where memory shows a file
// unchanged, a shared mapping of that file is pinned in its place, read-only.
std::shared_ptr<Pinning> Pin(Backend& backend, std::shared_ptr<Buffer> owner,
                             std::byte* data, size_t bytes, PinLimit limit) {
  const std::optional<FilePlace> place = FindFilePlace(data, bytes);
  const bool shared = place && place->shared;
  if (place && (shared || !HasPrivatePages(data, bytes))) {
    if (const auto file = MapShared(*place, bytes)) {
      auto pinning =
          PinRange({backend, file, file->data(), bytes, limit, true, true},
                   shared ? nullptr : data);
      if (pinning) return pinning;
    }
  }
  if (place && !shared) {
    if (limit == PinLimit::kFairShare) return nullptr;
    RequireHostMemory(static_cast<double>(bytes), "pinning a copy of a file");
  }
  return PinRange({backend, std::move(owner), data, bytes, limit, shared});
}

}  // namespace graph::detail
