#include "graph/device.h"

#include <cstring>

#include "runtime/backend.h"
#include "runtime/check.h"
#include "runtime/fork.h"
#include "runtime/host_memory.h"
#include "runtime/polling.h"

namespace graph {
namespace detail {
namespace {

// Enough for memcpy to choose the stores that go round the cache.
constexpr int64_t kBytesAtOnce = int64_t{32} << 20;

class CpuBackend final : public Backend {
 public:
  std::shared_ptr<Buffer> Allocate(const MemoryRequest& request) override {
    return AllocateHost(request.bytes);
  }
  int index() const override { return -1; }
  size_t FreeBytes() override { return AvailableHostBytes(); }
  std::shared_ptr<Buffer> Pin(void*, size_t, bool) override { return nullptr; }
  Stream NewStream() override { return nullptr; }
  void Copy(Stream, void* to, const void* from, size_t bytes) override {
    ForEachStretch(static_cast<int64_t>(bytes), kBytesAtOnce,
                   [=](int64_t begin, int64_t end) {
                     std::memcpy(static_cast<char*>(to) + begin,
                                 static_cast<const char*>(from) + begin,
                                 end - begin);
                   });
  }
  void Fill(Stream, void* to, uint8_t byte, size_t bytes) override {
    ForEachStretch(static_cast<int64_t>(bytes), kBytesAtOnce,
                   [=](int64_t begin, int64_t end) {
                     std::memset(static_cast<char*>(to) + begin, byte,
                                 end - begin);
                   });
  }
  void Launch(Stream, const KernelCall& call) override {
    reinterpret_cast<KernelCall::OnHost>(call.function)(call.kernel.data(), 0,
                                                        call.count);
  }
  std::shared_ptr<Event> Record(Stream) override { return nullptr; }
  void After(Stream, const Event&) override {}
  double Seconds(const Event&, const Event&) override { return 0; }
  void Wait(Stream) override {}
  void WaitForAll() override {}
};

// Never destroyed: buffers may still be freed while the process exits.
constinit union Immortal {
  constexpr Immortal() : backend() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default)
  CpuBackend backend;
} cpu;

}  // namespace

Stream Backend::LeaseStream() {
  {
    const auto lock = LockShared();
    if (!idle_streams_.empty()) {
      Stream stream = idle_streams_.back();
      idle_streams_.pop_back();
      return stream;
    }
  }
  return NewStream();
}

Stream Backend::LastingStream() {
  if (const auto lock = LockShared(); lasting_stream_) return lasting_stream_;
  Stream stream = NewStream();
  const auto lock = LockShared();
  if (lasting_stream_ == nullptr) return lasting_stream_ = stream;
  idle_streams_.push_back(stream);
  return lasting_stream_;
}

void Backend::ReturnStream(Stream stream) {
  const auto lock = LockShared();
  idle_streams_.push_back(stream);
}

}  // namespace detail

Device Device::Cuda(int index) { return Device(detail::CudaBackend(index)); }

int Device::index() const { return backend().index(); }

std::string Device::name() const {
  return is_cpu() ? "cpu" : detail::Join("cuda:", index());
}

detail::Backend& Device::backend() const {
  return is_cpu() ? detail::cpu.backend : *backend_;
}

}  // namespace graph
