#pragma once

#include <memory>
#include <utility>

#include "runtime/fork.h"

namespace graph::detail {

/// A value that is made on first use, and again when its basis is another.
/// Threads that race each make it: a lock held for that long could be inherited
/// by a fork.
template <typename T>
class Kept {
 public:
  template <typename Make>
  std::shared_ptr<const T> Get(Make make,
                               std::shared_ptr<const void> basis = {}) const {
    if (const auto lock = LockShared(); value_ && basis_ == basis) {
      return value_;
    }
    auto made = std::make_shared<const T>(make());
    std::shared_ptr<const T> old = made;
    const auto lock = LockShared();
    value_.swap(old);
    basis_.swap(basis);
    return made;
  }

  /// The value that was last made, or null.
  std::shared_ptr<const T> Peek() const {
    const auto lock = LockShared();
    return value_;
  }

 private:
  mutable std::shared_ptr<const T> value_;
  mutable std::shared_ptr<const void> basis_;
};

}  // namespace graph::detail
