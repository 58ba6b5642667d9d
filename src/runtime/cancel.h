#pragma once

#include <exception>

namespace graph::detail {

/// Ends work whose result nobody wants any more.
struct Cancelled : std::exception {};

/// While one lives, long work on its thread asks `interrupted` about twenty
/// times a second whether to go on.
class InterruptScope {
 public:
  explicit InterruptScope(bool (*interrupted)());
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  /// @throws Cancelled
  static void Poll();

 private:
  bool (*outer_)();
};

}  // namespace graph::detail
