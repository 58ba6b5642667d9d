// Checked mode: guard zones, poison, a quarantine and a leak report.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/allocator.h"

namespace graph::detail {

/// GRAPHLOADER_DEBUG, as it was when the library was loaded. Unset, it is on in
/// Debug builds.
bool IsChecked();
/// Overrides IsChecked(), for the buffers allocated from now on.
void SetChecked(bool checked);

class GuardedBuffer;
class Quarantine;

/// Guards the buffers of one thread of work, so that damage can be laid at the
/// stage which that thread has just run.
class Inspector {
 public:
  Inspector();

  /// Returns `bytes` of poisoned memory between two guard zones, all taken from
  /// `allocate`. `device` is the one that owns the memory.
  std::shared_ptr<Buffer> Guard(
      const char* name, size_t bytes, Device device,
      const std::function<std::shared_ptr<Buffer>(size_t)>& allocate);

  /// Checks the guards of the recent live buffers, and the poison of those
  /// recently freed. Their device must be idle.
  /// @throws MemoryFault naming the buffer and `stage`.
  void Check(std::string_view stage);

 private:
  std::vector<std::weak_ptr<GuardedBuffer>> watched_;
  std::shared_ptr<Quarantine> quarantine_;
};

/// One line for each guarded buffer that is alive. Printed at exit.
std::vector<std::string> LiveBuffers();

}  // namespace graph::detail
