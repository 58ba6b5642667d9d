#include "loader/residence.h"

#include <map>
#include <tuple>

#include "array/arrays.h"
#include "runtime/fork.h"
#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

// The source buffer, its first row and size, the GPU, and the version.
using Identity = std::tuple<const Buffer*, const void*, int64_t, int64_t,
                            const Backend*, Placement, uint64_t>;

// Holding the source keeps its address from being reused under the same name.
class ResidentBuffer : public Buffer {
 public:
  ResidentBuffer(std::shared_ptr<Buffer> source, std::shared_ptr<Buffer> placed)
      : Buffer(placed->data(), placed->bytes(), placed->memory()),
        source_(std::move(source)),
        placed_(std::move(placed)) {}

 private:
  std::shared_ptr<Buffer> source_, placed_;  // Unpinned before it is freed.
};

// Call it under LockShared. Never destroyed, as threads may outlive main.
std::map<Identity, std::weak_ptr<Buffer>>& Registry() {
  static auto* registry = new std::map<Identity, std::weak_ptr<Buffer>>;
  return *registry;
}

// Pinning locks whole pages, which a small array shares with strangers.
bool PinsInPlace(const Array& array, Placement placement) {
  return placement == Placement::kPinned &&
         array.shape().bytes() >= static_cast<int64_t>(kLargeBuffer);
}

Identity IdentityOf(Device device, const Array& array, uint64_t version,
                    Placement placement) {
  return {array.buffer().get(),
          array.data(),
          array.shape().bytes(),
          array.row_stride(),
          &device.backend(),
          placement,
          PinsInPlace(array, placement) ? 0 : version};
}

Array ViewOf(const Array& array, std::shared_ptr<Buffer> buffer, Device device,
             Placement placement) {
  if (!buffer) return {};
  return PinsInPlace(array, placement)
             ? Remap(array, std::move(buffer), device)
             : Array(std::move(buffer), array.shape(), device);
}

std::shared_ptr<Buffer> Place(StreamContext& ctx, const Array& array,
                              Placement placement) {
  if (PinsInPlace(array, placement)) {
    return ctx.backend().Pin(
        array.data(),
        (array.rows() - 1) * array.row_stride() + array.shape().row_bytes());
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

Array FindResident(Device device, const Array& array, uint64_t version,
                   Placement placement) {
  std::shared_ptr<Buffer> buffer;
  {
    const auto lock = LockShared();
    const auto found =
        Registry().find(IdentityOf(device, array, version, placement));
    if (found != Registry().end()) buffer = found->second.lock();
  }
  return ViewOf(array, std::move(buffer), device, placement);
}

Array MakeResident(StreamContext& ctx, const Array& array, uint64_t version,
                   Placement placement) {
  const Device device = ctx.device();
  if (Array found = FindResident(device, array, version, placement))
    return found;
  auto placed = Place(ctx, array, placement);
  if (!placed) return {};
  auto buffer =
      std::make_shared<ResidentBuffer>(array.buffer(), std::move(placed));
  {
    const auto lock = LockShared();
    std::erase_if(Registry(),
                  [](auto& entry) { return entry.second.expired(); });
    Registry()[IdentityOf(device, array, version, placement)] = buffer;
  }
  return ViewOf(array, std::move(buffer), device, placement);
}

}  // namespace graph::detail
