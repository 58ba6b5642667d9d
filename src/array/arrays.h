// Making, viewing and moving arrays inside the library. Nothing here checks.
#pragma once

#include <string_view>

#include "graph/array.h"
#include "runtime/span.h"
#include "runtime/stream_context.h"

namespace graph::detail {

std::string_view Name(DType dtype);

inline Array NewArray(StreamContext& ctx, const char* name, Shape shape,
                      Use use = Use::kOutput) {
  return {ctx.Allocate(name, shape.bytes(), use), shape,
          use == Use::kStaging ? Device() : ctx.device()};
}

/// A vector of kInt64.
inline Array NewIds(StreamContext& ctx, const char* name, int64_t count,
                    Use use = Use::kOutput) {
  return NewArray(ctx, name, {DType::kInt64, count}, use);
}

/// The bytes of a contiguous array, on any device, as items of T.
template <typename T = int64_t>
Span<T> View(const Array& array) {
  return {reinterpret_cast<T*>(array.data()),
          array.shape().bytes() / static_cast<int64_t>(sizeof(T))};
}

/// Uninitialised items of T that stay on one context. Its memory may be reused
/// as soon as it is destroyed, which the order of the context's stream makes
/// safe.
template <typename T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(StreamContext& ctx, const char* name, int64_t count,
          Use use = Use::kScratch)
      : buffer_(ctx.Allocate(name, count * sizeof(T), use)),
        span_(reinterpret_cast<T*>(buffer_->data()), count) {}

  Span<T> span() const { return span_; }
  int64_t size() const { return span_.size(); }

 private:
  std::shared_ptr<Buffer> buffer_;
  Span<T> span_;
};

/// Queues setting every byte of `items`.
template <typename T>
void FillBytes(StreamContext& ctx, Span<T> items, uint8_t byte) {
  ctx.backend().Fill(ctx.stream(), items.data(), byte,
                     items.size() * sizeof(T));
}

/// Queues copying all of `from` to the start of `to`.
template <typename T>
void CopyItems(StreamContext& ctx, Span<T> from,
               Span<std::remove_const_t<T>> to) {
  ctx.backend().Copy(ctx.stream(), to.subspan(0, from.size()).data(),
                     from.data(), from.size() * sizeof(T));
}

/// A vector of ids whose width is known at run time. Kernels that wait for
/// memory lose nothing by it, and are compiled once.
class Ids {
 public:
  Ids() = default;
  explicit Ids(const Array& array)
      : data_(array.data()),
        size_(array.rows()),
        wide_(array.dtype() == DType::kInt64) {}

  GRAPH_HOST_DEVICE int64_t size() const { return size_; }
  GRAPH_HOST_DEVICE bool empty() const { return size_ == 0; }
  GRAPH_HOST_DEVICE int64_t operator[](int64_t i) const {
    return wide_ ? As<int64_t>()[i] : As<int32_t>()[i];
  }
  /// For ids that may be absent, and are then the positions themselves.
  GRAPH_HOST_DEVICE int64_t OrPosition(int64_t i) const {
    return empty() ? i : (*this)[i];
  }
  GRAPH_HOST_DEVICE void Set(int64_t i, int64_t id) const {
    if (wide_) {
      As<int64_t>()[i] = id;
    } else {
      As<int32_t>()[i] = static_cast<int32_t>(id);
    }
  }
  const void* address(int64_t i) const { return data_ + (i << (2 + wide_)); }
  /// Calls `function` with them as a Span of their own type.
  template <typename Function>
  void Dispatch(Function function) const {
    wide_ ? function(As<int64_t>()) : function(As<int32_t>());
  }

 private:
  template <typename Id>
  GRAPH_HOST_DEVICE Span<Id> As() const {
    return {reinterpret_cast<Id*>(data_), size_};
  }

  std::byte* data_ = nullptr;
  int64_t size_ = 0;
  bool wide_ = false;
};

/// The narrowest type for ids below `count`.
inline DType IdTypeFor(int64_t count) {
  return count <= int64_t{INT32_MAX} + 1 ? DType::kInt32 : DType::kInt64;
}

/// Calls `function` with a span of the ids in their own width.
template <typename Function>
decltype(auto) DispatchIds(const Array& ids, Function&& function) {
  return ids.dtype() == DType::kInt32 ? function(View<int32_t>(ids))
                                      : function(View<int64_t>(ids));
}

/// Queues a copy of a CPU array to the context's GPU, and waits if it is large
/// and not pinned. With any other array or context, it returns the array.
Array Upload(StreamContext& ctx, const char* name, const Array& array,
             Use use = Use::kOutput);

/// Copies contiguous `items` from the context's device to the CPU. Waits.
Array Download(StreamContext& ctx, const Array& items);
std::vector<int64_t> Download(StreamContext& ctx, Span<const int64_t> items);

}  // namespace graph::detail
