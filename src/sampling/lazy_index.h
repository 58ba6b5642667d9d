// The indexes of times and weights take 8 bytes an edge each, so they are built
// only where they will be read: on the host, or on the GPU that has the rows.
#pragma once

#include <atomic>
#include <map>
#include <optional>

#include "sampling/plan.h"

namespace graph::detail {

/// See Rows. Either may be absent.
struct EdgeIndex {
  Array by_time = {}, sums = {};
  bool in_time_order = false;  ///< Only the host finds out.
};

/// What an index is made from, all on one device, and checked.
struct IndexSource {
  /// Has its times, if there are any, even where its clock is exact.
  Adjacency adjacency = {};
  Array weights = {};
};

EdgeIndex BuildOnHost(const IndexSource& source);

/// The most edges, and rows, that a GPU indexes at a time, unless one row has
/// more. Its scratch is about 40 bytes for each.
inline constexpr int64_t kIndexPiece = int64_t{1} << 23;

/// Queues the same on a GPU. `indptr` is the host's copy of the source's.
EdgeIndex BuildOnGpu(StreamContext& ctx, const IndexSource& source,
                     Span<const int64_t> indptr, int64_t piece = kIndexPiece);
EdgeIndex CudaBuildIndex(StreamContext& ctx, const IndexSource& source,
                         Span<const int64_t> indptr, int64_t piece);

/// The index of one edge type, which all copies of a plan share. Thread-safe.
class LazyIndex {
 public:
  /// It keeps `source.weights` until the host has the index.
  explicit LazyIndex(IndexSource source);
  /// One that the host has already.
  explicit LazyIndex(EdgeIndex on_host);

  int64_t bytes() const { return bytes_; }
  bool is_on_host() const { return is_on_host_; }
  /// Nothing, once the host has the index.
  std::optional<IndexSource> source() const;

  const EdgeIndex& OnHost();
  /// A new index on the context's GPU, where `placed` has its rows. Waits.
  EdgeIndex NewOn(StreamContext& ctx, const Adjacency& placed);
  /// As NewOn, but it is shared for as long as anyone holds it.
  EdgeIndex SharedOn(StreamContext& ctx, const Adjacency& placed);
  /// What SharedOn would use again.
  std::optional<EdgeIndex> FindOn(Device device) const;

 private:
  struct Shared {
    std::weak_ptr<Buffer> by_time, sums;
  };

  const int64_t num_edges_;
  const bool timed_, weighted_;
  const int64_t bytes_;
  // The rest changes under LockShared.
  std::optional<IndexSource> source_;
  EdgeIndex on_host_;
  std::atomic<bool> is_on_host_ = false;
  std::map<const Backend*, Shared> on_gpus_;
};

/// Gives `plan` the host's indexes as arrays of its own.
void IndexOnHost(Plan& plan);

enum class Sharing { kOwn, kShared };

/// Gives `plan`, whose arrays are in the memory of the context's GPU, indexes
/// there, and makes it `resident`. Waits. @throws OutOfMemory
void IndexOnGpu(StreamContext& ctx, Plan& plan, Sharing sharing);

}  // namespace graph::detail
