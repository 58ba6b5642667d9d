// Who owns a pinning, what it costs, and how much "auto" may take.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "array/cpu/paged.h"
#include "fixture.h"
#include "runtime/host_memory.h"

namespace graph::testing {
namespace {

class PinningTest : public CudaTest {
 protected:
  ~PinningTest() override {
    unsetenv("LOCAL_WORLD_SIZE");
    Cuda().gpus[1].capacity = capacity_;
    unlink(path_.c_str());
  }

  static Array Borrowed(const Array& array) {
    return Array::Borrow(array.data(), array.shape());
  }

  static bool IsRegistered(const Array& array) {
    const auto bytes = static_cast<size_t>(array.shape().bytes());
    return Cuda().RegisteredBytes(array.data(), bytes) == bytes;
  }

  // The test's table, mapped from a file as a store's arrays are.
  Array Stored() {
    std::FILE* file = std::fopen(path_.c_str(), "w+");
    std::fwrite(table_.data(), 1, kTableBytes, file);
    std::fflush(file);
    Array mapped = detail::MapStored(fileno(file), table_.shape(), {});
    std::fclose(file);
    return mapped;
  }

  // How much of the mapping that starts at `array` is no longer the file's.
  static int64_t PrivateKilobytes(const Array& array) {
    const std::string start =
        detail::Join(std::hex, reinterpret_cast<uintptr_t>(array.data()), "-");
    std::ifstream maps("/proc/self/smaps");
    std::string word;
    while (maps >> word && !word.starts_with(start)) {
    }
    while (maps >> word && word != "Anonymous:") {
    }
    int64_t kilobytes = -1;
    maps >> kilobytes;
    return kilobytes;
  }

  // So many ranks that each may pin `tables` tables, and no room on the GPU.
  void LeaveRoomFor(double tables) {
    const auto ranks =
        static_cast<int64_t>(static_cast<double>(detail::TotalHostBytes()) / 2 /
                             tables / kTableBytes);
    setenv("LOCAL_WORLD_SIZE", std::to_string(ranks).c_str(), 1);
    Cuda().gpus[1].capacity = Cuda().gpus[1].used_bytes + kTableBytes;
  }

  Loader Auto(const Array& table) const {
    LoaderOptions options = OnGpu();
    options.topology = Placement::kHost;
    return Make({table}, options);
  }

  static Placement PlaceOf(const Loader& loader) {
    return loader.placements().features[0];
  }

  const size_t capacity_ = Cuda().gpus[1].capacity;
  const std::string path_ =
      ::testing::TempDir() + "stored table " + std::to_string(getpid());
};

TEST_F(PinningTest, APinningLastsUntilItsLastLoaderGoes) {
  for (const bool same_address : {true, false}) {
    Cuda().setup.kernels_use_host_addresses = same_address;
    std::optional<Loader> first = Make(Pinned(Borrowed(table_)), OnGpu());
    const Loader second = Make(Pinned(Borrowed(table_)), OnGpu());
    first.reset();
    EXPECT_TRUE(IsRegistered(table_));
    EXPECT_TRUE(MatchesCpu(second, table_));
  }
}

TEST_F(PinningTest, TwoGpusShareAPinning) {
  std::optional<Loader> first =
      Make(Pinned(table_), {.device = Device::Cuda(2)});
  const Loader second = Make(Pinned(table_), OnGpu());
  first.reset();
  EXPECT_TRUE(IsRegistered(table_));
  EXPECT_TRUE(MatchesCpu(second, table_));
}

TEST_F(PinningTest, OverlappingViewsComeAndGoInAnyOrder) {
  const Array whole = NewTable(3 * kNodes);
  std::array<std::optional<std::pair<Array, Loader>>, 4> live;
  for (int step = 0; step < 40; ++step) {
    auto& slot = live[random_() % live.size()];
    slot.reset();
    if (step % 3 != 0) {
      const auto first = static_cast<int64_t>(random_() % 9) * kNodes / 4;
      const Array view = Borrowed(whole.Slice(first, first + kNodes));
      slot.emplace(view, Make(Pinned(view), OnGpu()));
    }
    for (const auto& other : live) {
      ASSERT_TRUE(!other || IsRegistered(other->first));
    }
    ASSERT_TRUE(!slot || MatchesCpu(slot->second, slot->first));
  }
}

TEST_F(PinningTest, PiecesThatKernelsSeeApartAreRefused) {
  Cuda().setup.kernels_use_host_addresses = false;
  const Array whole = NewTable(kNodes + 500);
  const Loader first = Make(Pinned(whole.Slice(0, kNodes)), OnGpu());
  EXPECT_THROW(Make(Pinned(whole.Slice(500, kNodes + 500)), OnGpu()),
               OutOfMemory);
  EXPECT_EQ(Cuda().RegisteredBytes(), kTableBytes);
  EXPECT_TRUE(MatchesCpu(first, whole.Slice(0, kNodes)));
}

TEST_F(PinningTest, MemoryThatTheUserPinnedStaysTheirs) {
  const Array table(
      device_.backend().Allocate({kTableBytes, Memory::kPinned, device_}),
      table_.shape());
  std::copy_n(table_.data(), kTableBytes, table.data());
  const int before = Cuda().calls["cudaHostUnregister"];
  EXPECT_TRUE(MatchesCpu(Make(Pinned(Borrowed(table)), OnGpu()), table_));
  EXPECT_EQ(Cuda().calls["cudaHostUnregister"], before);
}

TEST_F(PinningTest, ALargeTableUploadsWhileAPartIsPinned) {
  const Array whole = NewTable(45'000);
  const Loader loader = Make(Pinned(whole.Slice(0, kNodes)), OnGpu());
  Context context(device_, stream_);
  EXPECT_TRUE(Read(context, whole.To(context)) == Read(context, whole));
}

TEST_F(PinningTest, AStoreIsPinnedWithoutAPrivateCopy) {
  const Array stored = Stored();
  const Loader loader = Make(Pinned(stored), OnGpu());
  const Loader second = Make(Pinned(Borrowed(stored)), OnGpu());
  EXPECT_TRUE(MatchesCpu(loader, table_));
  EXPECT_EQ(PrivateKilobytes(stored), 0);
  EXPECT_EQ(Cuda().RegisteredBytes(), kTableBytes);
}

TEST_F(PinningTest, AWriteToAPinnedStoreIsSeen) {
  Feature feature = Pinned(Stored());
  Loader loader = Make(feature, OnGpu());
  const int before = Cuda().calls["cudaHostRegister"];
  ++feature.version;
  loader.Update(sampler_, {feature});
  EXPECT_EQ(Cuda().calls["cudaHostRegister"], before);
  for (int64_t& value : feature.table.values<int64_t>()) ++value;
  ++feature.version;
  loader.Update(sampler_, {feature});
  EXPECT_TRUE(MatchesCpu(loader, feature.table));
  EXPECT_EQ(Cuda().RegisteredBytes(), kTableBytes);
}

TEST_F(PinningTest, AFileThatTookTheStoresNameIsNotRead) {
  const Array stored = Stored();
  const Array original = std::exchange(table_, NewTable());
  unlink(path_.c_str());
  const Array other = Stored();
  EXPECT_TRUE(MatchesCpu(Make(Pinned(stored), OnGpu()), original));
}

TEST_F(PinningTest, AutoNeverCopiesAStoreToPinIt) {
  Cuda().setup.registers_read_only = false;
  const Array stored = Stored();
  LeaveRoomFor(10);
  EXPECT_EQ(PlaceOf(Auto(stored)), Placement::kHost);
  EXPECT_EQ(PrivateKilobytes(stored), 0);
  EXPECT_TRUE(MatchesCpu(Make(Pinned(stored), OnGpu()), table_));
}

TEST_F(PinningTest, AutoCountsOtherRanksAndOtherLoaders) {
  LeaveRoomFor(1.5);
  std::optional<Loader> first = Auto(table_);
  EXPECT_EQ(PlaceOf(*first), Placement::kPinned);
  EXPECT_EQ(PlaceOf(Auto(Borrowed(table_))), Placement::kPinned);
  EXPECT_EQ(PlaceOf(Auto(NewTable())), Placement::kHost);
  first.reset();
  EXPECT_EQ(PlaceOf(Auto(NewTable())), Placement::kPinned);
}

TEST_F(PinningTest, AutoCountsAStoreOnceForAllRanks) {
  LeaveRoomFor(0.5);
  EXPECT_EQ(PlaceOf(Auto(table_)), Placement::kHost);
  EXPECT_EQ(PlaceOf(Auto(Stored())), Placement::kPinned);
}

}  // namespace
}  // namespace graph::testing
