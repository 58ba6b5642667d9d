// A request whose negatives are drawn, and whose excluded edges are found, on
// the GPU that has the graph in its memory.
#pragma once

#include <functional>

#include "sampling/seeds/source.h"

namespace graph::detail {

/// What it takes to finish a batch from Source::DrawWithBlanks.
struct Blanks {
  const NegativeInputs& inputs;  ///< On the GPU.
  const std::vector<Array>& input_ids;
  /// On the GPU. It comes with the places of the blank seeds, and leaves with
  /// the local ids of the true ones.
  std::vector<Array>& label_index;
  /// Draws the whole batch on the host, which alone can tell a negative that is
  /// rare from one that does not exist.
  std::function<Drawn()> draw_on_host;
};

struct RequestJob {
  StreamContext& ctx;
  const Plan &host, &placed;
  const Seeds& seeds;
  BatchKey key;
  const Blanks* blanks;  ///< Or null.
};

/// MakeRequest, with its arrays on the context's device. If the GPU has any of
/// the work, this waits once: for the numbers of distinct seeds and of excluded
/// edges, and to know that every negative was found.
Request PlaceRequest(const RequestJob& job);

/// Queues copying a request of the host's to the context's device.
Request UploadRequest(StreamContext& ctx, Request request);

/// For each edge type, the excluded edges, sorted by node and neighbour.
using ExcludedByType = std::vector<std::vector<RowEdge>>;

Request CudaFinishRequest(const RequestJob& job, Request request,
                          const ExcludedByType& excluded);

}  // namespace graph::detail
