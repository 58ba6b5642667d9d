#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "graph/allocator.h"
#include "graph/context.h"

namespace graph {
class Array;
namespace detail {
/// `array`, seen by `device` through a buffer that starts at its first row.
Array Remap(const Array& array, std::shared_ptr<Buffer> buffer, Device device);
}  // namespace detail

/// Tables of any other type are rows of kUInt8: kernels only move their bytes.
enum class DType : uint8_t { kUInt8, kInt32, kInt64, kFloat32, kFloat64 };

template <typename T>
constexpr DType DTypeOf() {
  using U = std::remove_const_t<T>;
  if constexpr (std::is_same_v<U, int32_t>) return DType::kInt32;
  if constexpr (std::is_same_v<U, int64_t>) return DType::kInt64;
  if constexpr (std::is_same_v<U, float>) return DType::kFloat32;
  if constexpr (std::is_same_v<U, double>) return DType::kFloat64;
  static_assert(std::is_same_v<U, int32_t> || std::is_same_v<U, int64_t> ||
                std::is_same_v<U, float> || std::is_same_v<U, double> ||
                std::is_same_v<U, uint8_t>);
  return DType::kUInt8;
}

/// The type and extent of a vector, or of a matrix with contiguous rows.
struct Shape {
  static constexpr int64_t kVector = -1;

  DType dtype = DType::kInt64;
  int64_t rows = 0;
  int64_t cols = kVector;

  int64_t item_bytes() const;
  int64_t row_bytes() const {
    return item_bytes() * (cols == kVector ? 1 : cols);
  }
  int64_t bytes() const { return rows * row_bytes(); }
};

/// A view of typed memory on one device that shares its ownership. Copies are
/// cheap and refer to the same memory. A default array is absent: it converts
/// to false, and stands for an option that is not given.
class Array {
 public:
  Array() = default;
  /// The start of `buffer`, which must be large enough.
  Array(std::shared_ptr<Buffer> buffer, Shape shape, Device device = {});

  /// A view of memory that the caller keeps alive and in place. `row_stride` is
  /// in bytes; negative means that the rows are contiguous.
  static Array Borrow(const void* data, Shape shape, Device device = {},
                      int64_t row_stride = -1);
  /// A CPU array with its own copy of `values`: a vector, or rows of `cols`.
  template <typename T>
  static Array Copy(const std::vector<T>& values,
                    int64_t cols = Shape::kVector) {
    const auto size = static_cast<int64_t>(values.size());
    return Borrow(values.data(),
                  {DTypeOf<T>(), cols > 0 ? size / cols : size, cols})
        .Clone();
  }

  explicit operator bool() const { return buffer_ != nullptr; }
  const Shape& shape() const { return shape_; }
  DType dtype() const { return shape_.dtype; }
  int64_t rows() const { return shape_.rows; }
  int64_t row_stride() const { return row_stride_; }
  bool is_contiguous() const {
    return rows() <= 1 || row_stride_ == shape_.row_bytes();
  }
  Device device() const { return device_; }
  std::byte* data() const { return data_; }
  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }

  /// The items of a contiguous CPU array, row after row.
  /// @throws std::invalid_argument for another array, or another dtype.
  template <typename T>
  std::span<T> values() const {
    RequireReadable(DTypeOf<T>());
    return {reinterpret_cast<T*>(data_), shape_.bytes() / sizeof(T)};
  }

  /// A view of rows [begin, end).
  Array Slice(int64_t begin, int64_t end) const;
  /// A view of one row of a matrix, as a vector.
  Array Row(int64_t row) const;
  /// A contiguous copy of a CPU array.
  Array Clone() const;
  /// This array on the context's device: itself, or a copy. Waits.
  Array To(Context& context) const;
  /// This array, which is on the context's device, on the CPU. Waits.
  Array ToHost(Context& context) const;

 private:
  friend Array detail::Remap(const Array&, std::shared_ptr<Buffer>, Device);

  void RequireReadable(DType dtype) const;

  std::shared_ptr<Buffer> buffer_;
  std::byte* data_ = nullptr;
  Shape shape_;
  int64_t row_stride_ = 0;
  Device device_;
};

}  // namespace graph
