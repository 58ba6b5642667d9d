#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "runtime/fork.h"
#include "runtime/host_memory.h"
#include "runtime/pipeline.h"
#include "support.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace graph::testing {
namespace {

TEST(Pipeline, DeliversInOrderWithErrorsInTheirPlaceAndABoundedLead) {
  for (const int workers : {0, 1, 4}) {
    std::atomic<int64_t> asked = 0;
    detail::Pipeline<int64_t> pipeline(200, workers, 3,
                                       [&](int, int64_t index) {
                                         EXPECT_LT(index, asked + 3);
                                         if (index % 50 == 7)
                                           throw std::runtime_error("planted");
                                         return index;
                                       });
    for (int64_t index = 0; index < 200; ++index) {
      ++asked;
      if (index % 50 == 7) {
        EXPECT_THROW(pipeline.Next(), std::runtime_error);
      } else {
        EXPECT_EQ(pipeline.Next(), index);
      }
    }
    EXPECT_EQ(pipeline.Next(), std::nullopt);
  }
}

TEST(Pipeline, StopEndsAWaitAndTheItemBeingBuilt) {
  detail::Pipeline<int> pipeline(5, 1, 1, [](int, int64_t) -> int {
    for (;; std::this_thread::yield()) detail::Poll();
  });
  EXPECT_FALSE(pipeline.WaitFor(std::chrono::milliseconds(1)));
  std::thread consumer([&] { EXPECT_EQ(pipeline.Next(), std::nullopt); });
  pipeline.Stop();
  consumer.join();
}

TEST(Pool, ReusesOnlyWhatIsFreeAndKeepsLittle) {
  constexpr size_t kBytes = size_t{64} << 20;
  std::vector<std::weak_ptr<Buffer>> made;
  auto pool = std::make_shared<detail::Pool>([&](size_t bytes) {
    auto buffer = detail::AllocateHost(bytes);
    made.push_back(buffer);
    return buffer;
  });
  const auto alive = [&] {
    return std::ranges::count_if(made,
                                 [](auto& weak) { return !weak.expired(); });
  };
  std::vector<std::shared_ptr<Buffer>> held(12);
  for (auto& buffer : held) buffer = pool->Allocate(kBytes);
  held.clear();
  EXPECT_EQ(alive(), 8);
  auto survivor = pool->Allocate(kBytes + 100);
  EXPECT_EQ(made.size(), 12);
  pool.reset();
  EXPECT_EQ(alive(), 1);
  survivor.reset();
  EXPECT_EQ(alive(), 0);
}

TEST(Pool, WorkersDoNotWaitForTheProcesssMutex) {
  const CheckedScope unchecked(false);
  Random random(3);
  const Graph graph = RandomGraph(random, 300, 5000);
  const Loader loader(
      Sampler::Neighbors(graph, {.fanouts = {{5}}}),
      SeedSource::Nodes(graph, {{Of(RandomInts(random, 300, 300))}}),
      {{Array::Copy(Ints(300'000), 1000)}},
      {.batch_size = 20, .num_workers = 2});
  Epoch epoch = loader.Begin();
  const auto lock = detail::LockShared();
  for (int64_t i = 0; i < loader.size(); ++i) {
    ASSERT_TRUE(epoch.WaitFor(std::chrono::seconds(60)));
    EXPECT_GE(epoch.Next()->features[0].shape().bytes(), detail::kLargeBuffer);
  }
}

// The sanitizers' own allocators are not safe to fork.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(Pool, ServesAChildThatWasForkedWhileItWasBusy) {
  const auto pool = std::make_shared<detail::Pool>(detail::AllocateHost);
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) pool->Allocate(1000);
  });
  for (int i = 0; i < 100; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(pool->Allocate(1000)->data() == pool->Allocate(999)->data());
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}
#endif

TEST(HostMemory, TheTightestControlGroupAboveUsLimitsIt) {
  namespace fs = std::filesystem;
  const fs::path root =
      ::testing::TempDir() + "root-" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  EXPECT_EQ(detail::TotalHostBytes(root.string()),
            sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  write("sys/fs/cgroup/memory.max", "7000\n");
  EXPECT_EQ(detail::TotalHostBytes(root.string()), 5000);
  write("proc/self/cgroup", "3:cpu:/job\n2:memory:/old\n");
  write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(detail::TotalHostBytes(root.string()), 3000);
  fs::remove_all(root);
}

#ifdef __SANITIZE_ADDRESS__
TEST(Pool, TellsAddressSanitizerWhatIsFree) {
  const auto pool = std::make_shared<detail::Pool>(detail::AllocateHost);
  auto buffer = pool->Allocate(1 << 20);
  const std::byte* data = buffer->data();
  EXPECT_FALSE(__asan_address_is_poisoned(data));
  EXPECT_TRUE(__asan_address_is_poisoned(data + (1 << 20)));
  buffer.reset();
  EXPECT_TRUE(__asan_address_is_poisoned(data));
}
#endif

TEST(Loader, EpochsRunAtOnceAndOutliveIt) {
  Random random(8);
  const Graph graph = RandomGraph(random, 300, 5000);
  std::optional<Loader> loader(
      std::in_place, Sampler::Neighbors(graph, {.fanouts = {{5}, {5}}}),
      SeedSource::Nodes(graph, {{Of(RandomInts(random, 300, 300))}}),
      std::vector<Feature>{},
      LoaderOptions{.batch_size = 10, .shuffle = true, .num_workers = 3});
  Context context;
  const auto expected = Flatten(context, loader->Get(1, 28));
  std::vector<Epoch> epochs;
  epochs.push_back(loader->Begin({1}));
  epochs.push_back(loader->Begin({1, 4, 8}));
  loader->Begin({1}).Next();  // Abandoned.
  loader.reset();
  std::atomic<int> seen = 0;
  std::vector<std::jthread> consumers;
  for (const int which : {0, 0, 1}) {
    consumers.emplace_back([&, which] {
      Context own;
      while (const auto batch = epochs[which].Next()) {
        if (batch->index == 28) seen += Flatten(own, *batch) == expected;
      }
    });
  }
  consumers.clear();
  EXPECT_EQ(seen, 2);
}

TEST(Allocator, ServesOutputsAndMayDecline) {
  struct Counting : Allocator {
    std::shared_ptr<Buffer> Allocate(const MemoryRequest& request) override {
      return ++calls % 2 == 0 ? nullptr : detail::AllocateHost(request.bytes);
    }
    int calls = 0;
  };
  const auto allocator = std::make_shared<Counting>();
  Context context({}, nullptr, allocator);
  const Subgraph subgraph =
      Sampler::Neighbors(Graph::FromEdges(Of({1}), Of({0}), 2),
                         {.fanouts = {{1}}})
          .Sample(context, {{Of({0})}}, {});
  EXPECT_EQ(allocator->calls, 3);
  EXPECT_EQ(Read(context, subgraph.nodes[0].ids), (Ints{0, 1}));
  EXPECT_EQ(TorchAllocator(), nullptr);  // No torch is loaded here.
}

}  // namespace
}  // namespace graph::testing
