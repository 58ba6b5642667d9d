// A writer lends room for one edge type's picks, and makes a result of them.
// Picks are counted before they are made, so the last and largest hop goes
// straight into that result.
#pragma once

#include <memory>

#include "sampling/hop_loop.h"

namespace graph::detail {

/// What one hop picks over one edge type.
struct HopSize {
  int64_t picks;
  int64_t rows_end;  ///< Past the local id of the frontier's last node.
};

class EdgeWriter {
 public:
  virtual ~EdgeWriter() = default;

  virtual void BeginHop(HopSize size, bool last) = 0;
  /// Where the rest of the hop's picks go.
  const EdgeColumns& room() const { return room_; }
  /// Takes the picks at the start of the room. Their neighbours may still be
  /// relabelled where they lie.
  virtual void Take(int64_t count) = 0;
  virtual Subgraph::Edges Finish() = 0;

 protected:
  EdgeColumns room_;
};

std::unique_ptr<EdgeWriter> MakeEdgeWriter(const BatchJob& job);
/// Writes kCsc without edge ids.
std::unique_ptr<EdgeWriter> MakeOutermostWriter(const BatchJob& job);

void CopyColumns(StreamContext& ctx, const EdgeColumns& from,
                 const EdgeColumns& to);

}  // namespace graph::detail
