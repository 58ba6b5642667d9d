// What one rank tells another: 64-bit words, read in the order of writing.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "array/arrays.h"

namespace graph::detail {

/// The words that hold a vector of ids. The last may be half empty.
inline int64_t WordsFor(const Shape& ids) { return (ids.bytes() + 7) / 8; }

inline void RequireInMessage(int64_t count, int64_t left) {
  if (count < 0 || count > left) {
    Fail<std::runtime_error>("a message from another rank ends too soon");
  }
}

class Message {
 public:
  void Put(int64_t word) { words_.push_back(word); }
  void PutList(Span<const int64_t> list) {
    Put(list.size());
    words_.insert(words_.end(), list.begin(), list.end());
  }
  /// For TakeIds: a long vector in its own width, which is shared until the
  /// message is sent. An absent one counts as empty.
  void Attach(Array ids) {
    Put(ids.rows());
    Put(ids.dtype() == DType::kInt64);
    if (ids.rows() > 0) attached_.emplace_back(words_.size(), std::move(ids));
  }

  int64_t size() const {
    int64_t size = std::ssize(words_);
    for (const auto& [place, ids] : attached_) size += WordsFor(ids.shape());
    return size;
  }
  void CopyTo(int64_t* to) const {
    auto from = words_.begin();
    for (const auto& [place, ids] : attached_) {
      to = std::copy(from, words_.begin() + place, to);
      to[WordsFor(ids.shape()) - 1] = 0;
      std::memcpy(to, ids.data(), ids.shape().bytes());
      to += WordsFor(ids.shape());
      from = words_.begin() + place;
    }
    std::copy(from, words_.end(), to);
  }

 private:
  std::vector<int64_t> words_;
  std::vector<std::pair<int64_t, Array>> attached_;
};

class MessageReader {
 public:
  explicit MessageReader(Span<const int64_t> words) : rest_(words) {}

  bool empty() const { return rest_.empty(); }
  int64_t size() const { return rest_.size(); }
  int64_t Take() { return Take(1)[0]; }
  Span<const int64_t> TakeList() { return Take(Take()); }
  /// A view of what was attached.
  Array TakeIds() {
    const int64_t count = Take();
    const Shape shape{Take() != 0 ? DType::kInt64 : DType::kInt32, count};
    RequireInMessage(count, 2 * rest_.size());
    return Array::Borrow(Take(WordsFor(shape)).data(), shape);
  }
  Span<const int64_t> Take(int64_t count) {
    RequireInMessage(count, rest_.size());
    const auto taken = rest_.subspan(0, count);
    rest_ = rest_.subspan(count, rest_.size() - count);
    return taken;
  }

 private:
  Span<const int64_t> rest_;
};

}  // namespace graph::detail
