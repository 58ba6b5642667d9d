// What one rank tells another: 64-bit words, read in the order of writing.
#pragma once

#include <vector>

#include "runtime/span.h"

namespace graph::detail {

class Message {
 public:
  void Put(int64_t word) { words_.push_back(word); }
  void PutList(Span<const int64_t> list) {
    Put(list.size());
    words_.insert(words_.end(), list.begin(), list.end());
  }
  Span<const int64_t> words() const { return SpanOf(words_); }

 private:
  std::vector<int64_t> words_;
};

class MessageReader {
 public:
  explicit MessageReader(Span<const int64_t> words) : rest_(words) {}

  bool empty() const { return rest_.empty(); }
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
