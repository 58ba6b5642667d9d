#include "runtime/checked.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>

#include "runtime/backend.h"
#include "runtime/check.h"
#include "runtime/fork.h"

namespace graph::detail {
namespace {

// A multiple of every alignment that kernels count on.
constexpr size_t kGuardBytes = 256;
// As ids, all three are negative, so a read of them breaks an invariant.
constexpr uint8_t kGuardByte = 0xFD;
constexpr uint8_t kFreshByte = 0xCD;
constexpr uint8_t kFreedByte = 0xDD;
// Older buffers are checked when they are freed, so hoarding stays cheap.
constexpr size_t kMostWatched = 256;
constexpr size_t kMostQuarantinedBytes = size_t{1} << 30;

constinit std::atomic<bool> checked_mode = false;
constinit std::set<const GuardedBuffer*>* live_buffers = nullptr;

[[gnu::constructor]] void ReadEnvironment() {
  live_buffers = new std::set<const GuardedBuffer*>;
#ifndef NDEBUG
  checked_mode = true;
#endif
  const char* setting = std::getenv("GRAPHLOADER_DEBUG");
  if (setting != nullptr && *setting != '\0') {
    checked_mode = std::strcmp(setting, "0") != 0;
  }
}

[[gnu::destructor]] void ReportLeaks() {
  // A forked child exits with its parent's buffers, which are no leak.
  if (ForkDepth() > 0) return;
  for (const std::string& line : LiveBuffers()) {
    std::fprintf(stderr, "graphloader: leaked %s\n", line.c_str());
  }
}

// A named stretch of memory with its two guard zones.
struct Zone {
  const char* name;
  std::shared_ptr<Buffer> whole;
  Device device;

  size_t inner_bytes() const { return whole->bytes() - 2 * kGuardBytes; }
  std::string Describe() const {
    return Join("buffer '", name, "' of ", inner_bytes(), " bytes on ",
                device.name());
  }

  void Fill(size_t offset, size_t bytes, uint8_t byte) const {
    device.backend().Fill(nullptr, whole->data() + offset, byte, bytes);
    device.backend().Wait(nullptr);
  }

  bool Holds(size_t offset, size_t bytes, uint8_t byte) const {
    if (bytes == 0) return true;
    const std::byte* data = whole->data() + offset;
    std::vector<std::byte> copy;
    if (!device.is_cpu()) {
      copy.resize(bytes);
      device.backend().Copy(nullptr, copy.data(), data, bytes);
      device.backend().Wait(nullptr);
      data = copy.data();
    }
    return data[0] == std::byte{byte} &&
           std::memcmp(data, data + 1, bytes - 1) == 0;
  }

  void FillGuards() const {
    Fill(0, kGuardBytes, kGuardByte);
    Fill(kGuardBytes + inner_bytes(), kGuardBytes, kGuardByte);
  }

  // What is wrong with the guards, or nothing. Mends them, to report it once.
  std::string GuardDamage() const {
    const bool before = !Holds(0, kGuardBytes, kGuardByte);
    if (!before &&
        Holds(kGuardBytes + inner_bytes(), kGuardBytes, kGuardByte)) {
      return {};
    }
    FillGuards();
    return Join(
        before ? "a write before the start of " : "a write past the end of ",
        Describe());
  }
};

}  // namespace

// Freed buffers stay here, poisoned, until their owner's next check.
class Quarantine {
 public:
  void Add(Zone zone, std::string damage) {
    const auto lock = LockShared();
    if (damage_.empty()) damage_ = std::move(damage);
    if (bytes_ > kMostQuarantinedBytes) return;
    bytes_ += zone.whole->bytes();
    zones_.push_back(std::move(zone));
  }

  // Releases the buffers, and returns the first damage found.
  std::string Drain() {
    std::vector<Zone> zones;
    std::string damage;
    {
      const auto lock = LockShared();
      zones.swap(zones_);
      damage.swap(damage_);
      bytes_ = 0;
    }
    for (const Zone& zone : zones) {
      if (damage.empty() &&
          !zone.Holds(kGuardBytes, zone.inner_bytes(), kFreedByte)) {
        damage = Join("a write after free to ", zone.Describe());
      }
    }
    return damage;
  }

 private:
  std::vector<Zone> zones_;
  size_t bytes_ = 0;
  std::string damage_;
};

class GuardedBuffer : public Buffer {
 public:
  GuardedBuffer(Zone zone, std::weak_ptr<Quarantine> quarantine)
      : Buffer(zone.whole->data() + kGuardBytes, zone.inner_bytes(),
               zone.whole->memory()),
        zone_(std::move(zone)),
        quarantine_(std::move(quarantine)) {
    zone_.device.backend().WaitForAll();
    zone_.FillGuards();
    zone_.Fill(kGuardBytes, bytes(), kFreshByte);
    const auto lock = LockShared();
    live_buffers->insert(this);
  }

  ~GuardedBuffer() override {
    {
      const auto lock = LockShared();
      live_buffers->erase(this);
    }
    try {
      Retire();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "graphloader: %s\n", error.what());
    }
  }

  const Zone& zone() const { return zone_; }

 private:
  void Retire() {
    zone_.device.backend().WaitForAll();
    std::string damage = zone_.GuardDamage();
    zone_.Fill(kGuardBytes, bytes(), kFreedByte);
    if (const auto quarantine = quarantine_.lock()) {
      quarantine->Add(zone_, std::move(damage));
    } else if (!damage.empty()) {
      Fail<MemoryFault>(damage, ", found when it was freed");
    }
  }

  Zone zone_;
  std::weak_ptr<Quarantine> quarantine_;
};

bool IsChecked() { return checked_mode.load(std::memory_order_relaxed); }

void SetChecked(bool checked) { checked_mode = checked; }

Inspector::Inspector() : quarantine_(std::make_shared<Quarantine>()) {}

std::shared_ptr<Buffer> Inspector::Guard(
    const char* name, size_t bytes, Device device,
    const std::function<std::shared_ptr<Buffer>(size_t)>& allocate) {
  auto buffer = std::make_shared<GuardedBuffer>(
      Zone{name, allocate(bytes + 2 * kGuardBytes), device}, quarantine_);
  watched_.push_back(buffer);
  return buffer;
}

void Inspector::Check(std::string_view stage) {
  std::erase_if(watched_, [](const auto& weak) { return weak.expired(); });
  std::string damage;
  for (const auto& weak : watched_) {
    const auto buffer = weak.lock();
    if (buffer && damage.empty()) damage = buffer->zone().GuardDamage();
  }
  if (watched_.size() > kMostWatched) {
    watched_.erase(watched_.begin(), watched_.end() - kMostWatched);
  }
  if (damage.empty()) damage = quarantine_->Drain();
  if (!damage.empty()) {
    Fail<MemoryFault>(damage, ", found after stage '", stage, "'");
  }
}

std::vector<std::string> LiveBuffers() {
  std::vector<std::string> lines;
  const auto lock = LockShared();
  for (const GuardedBuffer* buffer : *live_buffers) {
    lines.push_back(buffer->zone().Describe());
  }
  return lines;
}

}  // namespace graph::detail
