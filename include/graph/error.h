// Bad arguments throw std::invalid_argument or std::out_of_range. These are the
// library's other errors.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace graph {

/// A request did not fit in host or device memory. Nothing was damaged, and a
/// smaller request may follow.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Copies without throwing, unlike a string.
};

/// Checked mode found a damaged buffer or a broken invariant.
class MemoryFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace graph
