// Arrays of a store that is larger than memory. Touching a mapping reads one
// place at a time and waits for each, along with many pages around it that
// nobody wants. A paged array tells the kernel of a batch's pages beforehand,
// so the disk gets a deep queue of exact reads.
//
// A function that takes an Array does nothing, cheaply, if that is not paged.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/array.h"
#include "runtime/span.h"

namespace graph::detail {

/// Maps a whole file. Writes go to private copies of its pages, never to the
/// file. With `cache_bytes` the array is paged, and keeps that many bytes of
/// its hottest rows. The descriptor may be closed afterwards.
Array MapStored(int descriptor, Shape shape, std::optional<int64_t> cache_bytes,
                std::string store = {});

/// The `store` that an array was mapped with, for errors. Otherwise empty.
std::string_view StoreOf(const Array& array);

bool IsPaged(const Array& array);

/// Starts reading `count` rows from each of `rows`, and returns at once.
void ReadAhead(const Array& array, Span<const int64_t> rows, int64_t count = 1);

/// The same for values[offsets[run], offsets[run + 1]) of each of `runs`,
/// unless that is long. It cannot tell whether `values` is paged, so ask first.
void ReadRunsAhead(Span<const uint64_t> values, Span<const int64_t> offsets,
                   Span<const int64_t> runs);

/// Sets contiguous `out` to table[index], and returns true, if `table` is
/// paged.
bool GatherPaged(const Array& table, const Array& index, const Array& out);

/// Drops the cached rows if the table's version is not the one last given.
void NoteVersion(const Array& table, uint64_t version);

}  // namespace graph::detail
