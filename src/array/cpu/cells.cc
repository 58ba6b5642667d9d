#include "array/cpu/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace graph::detail {
namespace {

constexpr int64_t kMostColumns = 8;  // Each gets room for the whole text.
constexpr int64_t kCopied = 16;      // A cell's bytes move so many at a time.
constexpr int64_t kStride = 64;

// A bit for each of kStride bytes that cannot be inside a cell.
uint64_t FindBreaks(const char* text, char delimiter) {
  constexpr uint64_t kLowBitsTogether = 0x0102040810204080;
  std::array<uint8_t, kStride> flags;
  for (int64_t i = 0; i < kStride; ++i) {
    const auto byte = static_cast<int8_t>(text[i]);
    flags[i] = static_cast<uint8_t>(int{byte <= ' '} | int{byte == '"'} |
                                    int{text[i] == delimiter});
  }
  uint64_t bits = 0;
  for (int64_t i = 0; i < kStride; i += 8) {
    uint64_t word = 0;
    std::memcpy(&word, &flags[i], 8);
    bits |= (word * kLowBitsTogether >> 56) << i;
  }
  return bits;
}

void CopyCell(const char* from, int64_t size, int64_t readable, uint8_t* to) {
  if (size <= kCopied && readable >= kCopied) {
    std::memcpy(to, from, kCopied);
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace

std::vector<CellColumn> SplitTidyCells(std::string_view text, CellGrid grid) {
  const int64_t size = std::ssize(text);
  if (size >= INT32_MAX || grid.width < 1 || grid.width > kMostColumns ||
      grid.lines < 1 || grid.lines > size) {
    return {};
  }
  std::vector<CellColumn> columns(grid.width);
  std::array<int32_t*, kMostColumns> offsets{};
  std::array<uint8_t*, kMostColumns> data{};
  for (int64_t i = 0; i < grid.width; ++i) {
    columns[i] = {std::make_unique_for_overwrite<int32_t[]>(grid.lines + 1),
                  std::make_unique_for_overwrite<uint8_t[]>(size + kCopied)};
    offsets[i] = columns[i].offsets.get();
    offsets[i][0] = 0;
    data[i] = columns[i].data.get();
  }
  std::array<bool, 256> is_mark{};
  for (const char mark : grid.marks) is_mark[static_cast<uint8_t>(mark)] = true;

  int64_t start = 0, line = 0, column = 0;
  for (int64_t at = 0; at < size; at += kStride) {
    std::array<char, kStride> tail;
    const char* stride = text.data() + at;
    if (size - at < kStride) {
      tail.fill(grid.delimiter == 'a' ? 'b' : 'a');
      stride = tail.data();
      text.copy(tail.data(), kStride, at);
    }
    for (uint64_t bits = FindBreaks(stride, grid.delimiter); bits != 0;
         bits &= bits - 1) {
      const int64_t end = at + std::countr_zero(bits);
      if (end < start) continue;  // The LF of a CRLF.
      const bool is_last = column + 1 == grid.width;
      int64_t next = end + 1;
      if (text[end] != (is_last ? '\n' : grid.delimiter)) {
        if (!is_last || text.substr(end, 2) != "\r\n") return {};
        ++next;
      }
      if (end == start || line == grid.lines ||
          is_mark[static_cast<uint8_t>(text[start])]) {
        return {};
      }
      const int32_t filled = offsets[column][line];
      CopyCell(&text[start], end - start, size - start, data[column] + filled);
      offsets[column][line + 1] = filled + static_cast<int32_t>(end - start);
      start = next;
      line += is_last ? 1 : 0;
      column = is_last ? 0 : column + 1;
    }
  }
  if (line < grid.lines || start < size) return {};
  return columns;
}

}  // namespace graph::detail
