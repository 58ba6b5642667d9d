#include "sampling/fingerprint.h"

#include "array/arrays.h"
#include "runtime/polling.h"
#include "sampling/key.h"

namespace graph::detail {

// Should a later stream version change Key, this must keep the present one.
uint64_t Fingerprint(const Graph& graph) {
  constexpr uint64_t kIdSpread = 0xD6E8FEB86659FD93;
  uint64_t sum = 0;
  for (int type = 0; type < graph.num_edge_types(); ++type) {
    const Csr& csr = graph.in_edges(type);
    const auto indptr = View(csr.indptr);
    const Ids sources(csr.indices), ids(csr.edge_ids);
    for (int64_t dst = 0; dst < csr.num_rows; ++dst) {
      PollAt(dst);
      const Key row = Key().With(type).With(dst);
      for (int64_t at = indptr[dst]; at < indptr[dst + 1]; ++at) {
        PollAt(at);
        sum += row.With(sources[at] + ids.OrPosition(at) * kIdSpread).bits();
      }
    }
  }
  return sum;
}

}  // namespace graph::detail
