#pragma once

#include <vector>

#include "array/arrays.h"
#include "sampling/shard/message.h"

namespace graph::detail {

/// What an all-to-all exchange sends or receives: `sizes[r]` bytes for each
/// rank r, end to end.
struct Parcels {
  Array bytes;
  std::vector<int64_t> sizes;
};

/// Rows of a table that go into a parcel without a copy in between.
struct RowsToSend {
  Array table, index;
};

/// One rank's parcel: words, or else rows.
struct Parcel {
  Message message;
  std::vector<RowsToSend> rows;
};

/// Parcels, and the tables within one, start on a cache line.
inline int64_t PaddedBytes(int64_t bytes) { return (bytes + 63) / 64 * 64; }

Parcels Pack(StreamContext& ctx, const std::vector<Parcel>& parcels);
/// Uninitialised parcels, to receive into.
Parcels NewParcels(StreamContext& ctx, std::vector<int64_t> sizes);
std::vector<MessageReader> Unpack(const Parcels& parcels);

}  // namespace graph::detail
