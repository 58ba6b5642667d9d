// What one rank tells another: 64-bit words, read in the order of writing.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "array/arrays.h"

namespace graph::detail {

class Message {
 public:
  void Put(int64_t word) { words_.push_back(word); }
  void PutList(Span<const int64_t> list) {
    Put(list.size());
    words_.insert(words_.end(), list.begin(), list.end());
  }
  /// As PutList, for a long list, which is shared until the message is sent.
  void Attach(Array list) {
    Put(list.rows());
    attached_.emplace_back(words_.size(), std::move(list));
  }

  int64_t size() const {
    int64_t size = std::ssize(words_);
    for (const auto& [place, list] : attached_) size += list.rows();
    return size;
  }
  void CopyTo(int64_t* to) const {
    auto from = words_.begin();
    for (const auto& [place, list] : attached_) {
      to = std::copy(from, words_.begin() + place, to);
      to = std::ranges::copy(View(list), to).out;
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
  Span<const int64_t> Take(int64_t count) {
    if (count < 0 || count > rest_.size()) {
      Fail<std::runtime_error>("a message from another rank ends too soon");
    }
    const auto taken = rest_.subspan(0, count);
    rest_ = rest_.subspan(count, rest_.size() - count);
    return taken;
  }

 private:
  Span<const int64_t> rest_;
};

}  // namespace graph::detail
