#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace graph::detail {

/// Finds the faster of two ways to one result, where processors differ in
/// which that is. The first pieces of the work try each in turn.
class Trials {
 public:
  explicit Trials(int count) : left_(count) {}

  bool over() const { return left_ == 0; }
  /// The way to try next, and once they are over, to keep.
  bool second() const { return second_; }

  void Begin() { start_ = Clock::now(); }
  /// Ends a trial that has done so many `items`.
  void End(int64_t items) {
    const auto ticks = static_cast<double>((Clock::now() - start_).count());
    best_[second_] =
        std::min(best_[second_], ticks / static_cast<double>(items));
    second_ = --left_ > 0 ? !second_ : best_[1] < best_[0];
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  int left_;
  bool second_ = false;
  Clock::time_point start_;
  // The best trial of each way, since others may have been interrupted.
  double best_[2] = {kNever, kNever};
};

}  // namespace graph::detail
