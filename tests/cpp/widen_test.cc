#include <bit>
#include <numeric>

#include "array/cpu/gather.h"
#include "array/encodings.h"
#include "support.h"

namespace graph::testing {
namespace {

// Python's tests hold the vectors to torch, and this holds Decode to them.
TEST(Widen, VectorsAndDecodeAgreeOnEveryNumber) {
  std::vector<uint16_t> numbers(1 << 16);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto* bytes = reinterpret_cast<const uint8_t*>(numbers.data());
  std::vector<float> values(numbers.size());
  for (int code = 0; code <= static_cast<int>(Encoding::kUInt8); ++code) {
    const auto encoding = static_cast<Encoding>(code);
    detail::WidenOnCpu(encoding, reinterpret_cast<const std::byte*>(bytes),
                       detail::SpanOf(values));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      ASSERT_EQ(std::bit_cast<uint32_t>(values[i]),
                std::bit_cast<uint32_t>(detail::Decode(encoding, bytes, i)))
          << "number " << i << " in encoding " << code;
    }
  }
}

}  // namespace
}  // namespace graph::testing
