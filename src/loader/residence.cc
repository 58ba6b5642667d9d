#include "loader/residence.h"

#include <map>
#include <mutex>
#include <tuple>

#include "array/arrays.h"
#include "runtime/fork.h"
#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

// Holding the source keeps its address from being reused under the same name.
class Resident : public Buffer {
 public:
  Resident(const Versioned& source, std::shared_ptr<Buffer> placed)
      : Buffer(placed->data(), placed->bytes(), placed->memory()),
        source_(source.array.buffer()),
        placed_(std::move(placed)),
        version_(source.version) {}

  // Whether it has the rows of `source`, or CatchUp can give it them.
  bool Serves(const Versioned& source) {
    const std::lock_guard lock(mutex_);
    if (memory() == Memory::kDevice) return source.Follows(version_);
    if (version_ == source.version) return true;
    const auto* pinning = dynamic_cast<const Pinning*>(placed_.get());
    if (pinning == nullptr || !pinning->IsCurrent()) return false;
    version_ = source.version;
    return true;
  }

  // False if another loader has meanwhile taken it past `source`.
  bool CatchUp(StreamContext& ctx, const Versioned& source, const Array& view) {
    if (memory() != Memory::kDevice) return true;
    const InterruptScope no_handlers(nullptr);  // One might want the mutex too.
    const std::lock_guard lock(mutex_);
    if (!source.Follows(version_)) return false;
    const std::vector<int64_t> rows = source.RowsSince(version_);
    UploadRows(ctx, source.array, rows, view, rows);
    version_ = source.version;
    return true;
  }

 private:
  std::shared_ptr<Buffer> source_, placed_;  // Unpinned before it is freed.
  std::mutex mutex_;  // No forked child takes it, having no GPU.
  uint64_t version_;
};

// The source buffer, its first row and shape, the GPU, and the placement.
using Identity = std::tuple<const Buffer*, const void*, int64_t, int64_t,
                            int64_t, const Backend*, Placement>;

Identity IdentityOf(Device device, const Array& array, Placement placement) {
  return {array.buffer().get(),
          array.data(),
          array.rows(),
          array.shape().row_bytes(),
          array.row_stride(),
          &device.backend(),
          placement};
}

// Call it under LockShared. Never destroyed, as threads may outlive main.
std::map<Identity, std::weak_ptr<Resident>>& Registry() {
  static auto* registry = new std::map<Identity, std::weak_ptr<Resident>>;
  return *registry;
}

std::shared_ptr<Resident> Lookup(Device device, const Versioned& source,
                                 Placement placement) {
  std::shared_ptr<Resident> resident;
  {
    const auto lock = LockShared();
    const auto found =
        Registry().find(IdentityOf(device, source.array, placement));
    if (found != Registry().end()) resident = found->second.lock();
  }
  return resident && resident->Serves(source) ? resident : nullptr;
}

// Pinning locks whole pages, which a small array shares with strangers.
bool PinsInPlace(const Array& array, Placement placement) {
  return placement == Placement::kPinned &&
         array.shape().bytes() >= static_cast<int64_t>(kLargeBuffer);
}

Array ViewOf(const Array& array, std::shared_ptr<Buffer> buffer, Device device,
             Placement placement) {
  return PinsInPlace(array, placement)
             ? Remap(array, std::move(buffer), device)
             : Array(std::move(buffer), array.shape(), device);
}

std::shared_ptr<Buffer> Place(StreamContext& ctx, const Array& array,
                              Placement placement, PinLimit limit) {
  if (PinsInPlace(array, placement)) {
    return Pin(
        ctx.backend(), array.buffer(), array.data(),
        (array.rows() - 1) * array.row_stride() + array.shape().row_bytes(),
        limit);
  }
  if (placement == Placement::kDevice) {
    const Array copy = Upload(ctx, "resident copy", array, Use::kLasting);
    ctx.Wait();
    return copy.buffer();
  }
  const Array copy = NewArray(ctx, "pinned copy", array.shape(), Use::kStaging);
  std::ranges::copy(View<std::byte>(array.Clone()), copy.data());
  return copy.buffer();
}

}  // namespace

std::shared_ptr<Buffer> FindResident(Device device, const Versioned& source,
                                     Placement placement) {
  return Lookup(device, source, placement);
}

Array MakeResident(StreamContext& ctx, const Versioned& source,
                   Placement placement, PinLimit limit) {
  const Device device = ctx.device();
  if (const auto found = Lookup(device, source, placement)) {
    Array view = ViewOf(source.array, found, device, placement);
    if (found->CatchUp(ctx, source, view)) return view;
  }
  auto placed = Place(ctx, source.array, placement, limit);
  if (!placed) return {};
  auto resident = std::make_shared<Resident>(source, std::move(placed));
  {
    const auto lock = LockShared();
    std::erase_if(Registry(),
                  [](auto& entry) { return entry.second.expired(); });
    Registry()[IdentityOf(device, source.array, placement)] = resident;
  }
  return ViewOf(source.array, std::move(resident), device, placement);
}

}  // namespace graph::detail
