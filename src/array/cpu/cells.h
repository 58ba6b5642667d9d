// Splits tidy delimited text into columns, several times as fast as a parser
// that must be ready for quotes, spaces and comments.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace graph::detail {

/// Cell i is data[offsets[i], offsets[i + 1]), as in Arrow.
struct CellColumn {
  std::unique_ptr<int32_t[]> offsets;
  std::unique_ptr<uint8_t[]> data;
};

/// What the caller expects of the text.
struct CellGrid {
  int64_t lines = 0, width = 0;
  char delimiter = ',';
  std::string_view marks = {};  ///< What would start a comment.
};

/// The columns, or none unless `text` is tidy: it has exactly the grid's lines
/// and cells, each line ends with LF or CRLF, and each cell is visible ASCII,
/// not empty, has no double quote and does not start with one of the marks.
std::vector<CellColumn> SplitTidyCells(std::string_view text, CellGrid grid);

}  // namespace graph::detail
