#include "graph/array.h"

#include <algorithm>
#include <cstring>

#include "array/arrays.h"
#include "runtime/polling.h"

namespace graph {
namespace detail {
namespace {

constexpr int64_t kMostStagedBytes = int64_t{16} << 20;

void CopyRows(const Array& from, const Array& to) {
  const int64_t row_bytes = from.shape().row_bytes();
  if (from.shape().bytes() == 0) return;
  if (from.is_contiguous()) {
    Device().backend().Copy(nullptr, to.data(), from.data(),
                            from.shape().bytes());
    return;
  }
  for (int64_t row = 0; row < from.rows(); ++row) {
    PollAtRow(row, row_bytes);
    std::memcpy(to.data() + row * row_bytes,
                from.data() + row * from.row_stride(), row_bytes);
  }
}

// CUDA refuses a copy from memory of which only a part is pinned, as that of a
// table may be, so no copy starts from the user's memory. One piece is filled
// while the other crosses.
Array UploadInPieces(StreamContext& ctx, const char* name, const Array& array,
                     Use use) {
  Shape piece = array.shape();
  piece.rows = std::max<int64_t>(kMostStagedBytes / piece.row_bytes(), 1);
  Array copy = NewArray(ctx, name, array.shape(), use);
  Array staged = NewArray(ctx, name, piece, Use::kStaging);
  Array crossing = NewArray(ctx, name, piece, Use::kStaging);
  for (int64_t begin = 0; begin < array.rows(); begin += piece.rows) {
    const int64_t end = std::min(begin + piece.rows, array.rows());
    Poll();
    CopyRows(array.Slice(begin, end), staged);
    ctx.Wait();
    ctx.Keep(staged.buffer());
    CopyItems(ctx, View<std::byte>(staged.Slice(0, end - begin)),
              View<std::byte>(copy.Slice(begin, end)));
    std::swap(staged, crossing);
  }
  return copy;
}

}  // namespace

std::string_view Name(DType dtype) {
  constexpr std::string_view kNames[] = {"uint8", "int32", "int64", "float32",
                                         "float64"};
  return kNames[static_cast<int>(dtype)];
}

Array Upload(StreamContext& ctx, const char* name, const Array& array,
             Use use) {
  if (!array || !array.device().is_cpu() || ctx.device().is_cpu()) {
    return array;
  }
  Array source = array;
  if (array.buffer()->memory() != Memory::kPinned || !array.is_contiguous()) {
    if (array.shape().bytes() > kMostStagedBytes)
      return UploadInPieces(ctx, name, array, use);
    source = NewArray(ctx, name, array.shape(), Use::kStaging);
    CopyRows(array, source);
  }
  Array copy = NewArray(ctx, name, array.shape(), use);
  ctx.Keep(source.buffer());
  CopyItems(ctx, View<std::byte>(source), View<std::byte>(copy));
  return copy;
}

Array Download(StreamContext& ctx, const Array& items) {
  if (!items || items.device().is_cpu()) return items;
  StreamContext host;
  Array copy = NewArray(host, "download", items.shape(), Use::kLasting);
  CopyItems(ctx, View<std::byte>(items), View<std::byte>(copy));
  ctx.Wait();
  return copy;
}

std::vector<int64_t> Download(StreamContext& ctx, Span<const int64_t> items) {
  const Array copy = NewIds(ctx, "counts", items.size(), Use::kStaging);
  CopyItems(ctx, items, View(copy));
  ctx.Wait();
  return {View(copy).begin(), View(copy).end()};
}

}  // namespace detail

int64_t Shape::item_bytes() const {
  constexpr int64_t kBytes[] = {1, 4, 8, 4, 8};
  return kBytes[static_cast<int>(dtype)];
}

Array::Array(std::shared_ptr<Buffer> buffer, Shape shape, Device device)
    : buffer_(std::move(buffer)),
      shape_(shape),
      row_stride_(shape.row_bytes()),
      device_(device) {
  GRAPH_CHECK_ARG(shape.rows >= 0 && shape.cols >= Shape::kVector, "shape is ",
                  shape.rows, " by ", shape.cols, "; neither may be negative");
  GRAPH_CHECK_ARG(
      buffer_ && static_cast<size_t>(shape.bytes()) <= buffer_->bytes(),
      "buffer is too small for an array of ", shape.bytes(), " bytes");
  data_ = buffer_->data();
}

Array Array::Borrow(const void* data, Shape shape, Device device,
                    int64_t row_stride) {
  const Memory memory = device.is_cpu() ? Memory::kHost : Memory::kDevice;
  Array array(
      std::make_shared<Buffer>(const_cast<void*>(data), shape.bytes(), memory),
      shape, device);
  if (row_stride >= 0) array.row_stride_ = row_stride;
  return array;
}

Array detail::Remap(const Array& array, std::shared_ptr<Buffer> buffer,
                    Device device) {
  Array view = array;
  view.data_ = buffer->data();
  view.buffer_ = std::move(buffer);
  view.device_ = device;
  return view;
}

Array Array::Slice(int64_t begin, int64_t end) const {
  if (begin < 0 || begin > end || end > rows()) {
    detail::Fail<std::out_of_range>("rows ", begin, " to ", end,
                                    " are outside an array of ", rows());
  }
  Array view = *this;
  view.data_ += begin * row_stride_;
  view.shape_.rows = end - begin;
  return view;
}

Array Array::Row(int64_t row) const {
  GRAPH_CHECK_ARG(shape_.cols != Shape::kVector, "a vector has no row ", row);
  Array view = Slice(row, row + 1);
  view.shape_ = {dtype(), shape_.cols};
  view.row_stride_ = shape_.item_bytes();
  return view;
}

Array Array::Clone() const {
  if (!*this) return {};
  GRAPH_CHECK_ARG(device_.is_cpu(), "array is on ", device_.name(),
                  "; only a CPU array can be cloned");
  detail::StreamContext ctx;
  Array copy = detail::NewArray(ctx, "copy", shape_, detail::Use::kLasting);
  detail::CopyRows(*this, copy);
  return copy;
}

Array Array::To(Context& context) const {
  GRAPH_CHECK_ARG(device_.is_cpu() || device_ == context.device(),
                  "array is on ", device_.name(), " and the context on ",
                  context.device().name(), "; call ToHost first");
  Array copy = detail::Upload(context.stream_context(), "upload", *this);
  context.Wait();
  return copy;
}

Array Array::ToHost(Context& context) const {
  GRAPH_CHECK_ARG(
      device_.is_cpu() || (device_ == context.device() && is_contiguous()),
      "array is on ", device_.name(),
      "; it must be contiguous, and on the "
      "context's ",
      context.device().name());
  return detail::Download(context.stream_context(), *this);
}

void Array::RequireReadable(DType dtype) const {
  GRAPH_CHECK_ARG(device_.is_cpu() && is_contiguous(), "array is on ",
                  device_.name(), "; only a contiguous CPU array can be read");
  GRAPH_CHECK_ARG(dtype == shape_.dtype, "array has dtype ",
                  detail::Name(shape_.dtype), ", not ", detail::Name(dtype));
}

}  // namespace graph
