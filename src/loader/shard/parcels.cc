#include "loader/shard/parcels.h"

#include <algorithm>
#include <numeric>

#include "array/kernels.h"
#include "runtime/host_memory.h"

namespace graph::detail {
namespace {

constexpr int64_t kWord = sizeof(int64_t);

Shape ShapeOf(const RowsToSend& rows) {
  Shape shape = rows.table.shape();
  shape.rows = rows.index.rows();
  return shape;
}

// Zeroes what follows `bytes` at `at`, and returns the end of that padding.
std::byte* Pad(std::byte* at, int64_t bytes) {
  std::fill(at + bytes, at + PaddedBytes(bytes), std::byte{});
  return at + PaddedBytes(bytes);
}

}  // namespace

Parcels NewParcels(StreamContext& ctx, std::vector<int64_t> sizes) {
  const int64_t total = std::reduce(sizes.begin(), sizes.end());
  RequireHostMemory(static_cast<double>(total), "the batch");
  return {NewArray(ctx, "parcels", {DType::kUInt8, total}), std::move(sizes)};
}

Parcels Pack(StreamContext& ctx, const std::vector<Parcel>& parcels) {
  std::vector<int64_t> sizes;
  for (const Parcel& parcel : parcels) {
    sizes.push_back(PaddedBytes(parcel.message.size() * kWord));
    for (const RowsToSend& rows : parcel.rows) {
      sizes.back() += PaddedBytes(ShapeOf(rows).bytes());
    }
  }
  Parcels packed = NewParcels(ctx, std::move(sizes));
  std::byte* at = packed.bytes.data();
  for (const Parcel& parcel : parcels) {
    parcel.message.CopyTo(reinterpret_cast<int64_t*>(at));
    at = Pad(at, parcel.message.size() * kWord);
    for (const RowsToSend& rows : parcel.rows) {
      const Shape shape = ShapeOf(rows);
      if (shape.bytes() == 0) continue;
      ArrayKernelsOf(ctx).Gather(ctx, rows.table, rows.index,
                                 Array::Borrow(at, shape), {});
      at = Pad(at, shape.bytes());
    }
  }
  return packed;
}

std::vector<MessageReader> Unpack(const Parcels& parcels) {
  MessageReader all(View(parcels.bytes));
  std::vector<MessageReader> readers;
  readers.reserve(parcels.sizes.size());
  for (const int64_t size : parcels.sizes) {
    readers.emplace_back(all.Take(size / kWord));
  }
  return readers;
}

}  // namespace graph::detail
