// Faults planted here, which checked mode must catch and name.
#include "array/kernels.h"
#include "runtime/executor.h"
#include "sampling/driver.h"
#include "support.h"

namespace graph::testing {
namespace {

class CheckedTest : public ::testing::TestWithParam<bool> {
 protected:
  void Plant(int64_t* address) {
    detail::HostExecutor::ForEach(ctx_, "planted", 1,
                                  [=](int64_t) { *address = 0; });
  }
  static auto Reports(const char* fault, const char* buffer,
                      const char* stage) {
    return ThrowsMessage<MemoryFault>(
        AllOf(HasSubstr(fault), HasSubstr(buffer), HasSubstr(stage)));
  }

  const CheckedScope checked_{true};
  SimulatedGpu gpu_;
  Context context_{GetParam() ? gpu_.device() : Device()};
  detail::StreamContext& ctx_ = context_.stream_context();
};

INSTANTIATE_TEST_SUITE_P(HostAndGpu, CheckedTest, ::testing::Bool());

TEST_P(CheckedTest, NamesAnOverrunOnEitherSide) {
  const Array ids = detail::NewIds(ctx_, "victim", 5);
  EXPECT_NO_THROW(Plant(detail::View(ids).end() - 1));
  EXPECT_THAT([&] { Plant(detail::View(ids).end()); },
              Reports("past the end", "'victim' of 40 bytes", "'planted'"));
  EXPECT_THAT([&] { Plant(detail::View(ids).begin() - 1); },
              Reports("before the start", "'victim'", "'planted'"));
}

TEST_P(CheckedTest, NamesAUseAfterFree) {
  int64_t* dangling = detail::View(detail::NewIds(ctx_, "victim", 5)).data();
  EXPECT_THAT([&] { Plant(dangling + 2); },
              Reports("after free", "'victim'", "'planted'"));
}

TEST_P(CheckedTest, NamesABadIndex) {
  const Array table = Of({1, 2, 3}).To(context_);
  EXPECT_THAT(
      [&] {
        detail::GatherRows(ctx_, table, Of({0, 3}).To(context_));
      },
      Reports("bad index", "index[1] is 3", "'gather'"));

  const Sampler sampler = Sampler::Neighbors(
      Graph::FromEdges(Of({1}), Of({0}), 2), {.fanouts = {{1}}});
  Subgraph subgraph = sampler.To(context_).Sample(context_, {{Of({0})}}, {});
  subgraph.edges[0].ids = detail::NewIds(ctx_, "never written", 1);
  EXPECT_THAT([&] { detail::CheckSubgraph(ctx_, *sampler.plan(), subgraph); },
              Reports("bad index", "'edge ids'", "'sample'"));
}

TEST_P(CheckedTest, ListsTheBuffersThatAreAlive) {
  const auto listed = ::testing::Contains(HasSubstr("'forgotten'"));
  Array ids = detail::NewIds(ctx_, "forgotten", 5);
  EXPECT_THAT(detail::LiveBuffers(), listed);
  ids = {};
  EXPECT_THAT(detail::LiveBuffers(), ::testing::Not(listed));
}

#ifndef NDEBUG
TEST(Span, ChecksEveryAccessInDebugBuilds) {
  Ints items(3);
  EXPECT_THROW(detail::SpanOf(items)[3], MemoryFault);
  EXPECT_THROW(detail::SpanOf(items).subspan(2, 2), MemoryFault);
}
#endif

}  // namespace
}  // namespace graph::testing
