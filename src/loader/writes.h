// Bringing copies of a host table up to date, by the rows that were written.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/loader.h"
#include "runtime/stream_context.h"

namespace graph::detail {

/// A host array at one version, and what is known of the way there.
struct Versioned {
  const Array& array;
  uint64_t version = 0;
  std::span<const Feature::Write> writes = {};

  static Versioned Of(const Feature& feature) {
    return {feature.table, feature.version, feature.writes};
  }

  /// Whether RowsSince can say what a copy at version `older` lacks.
  bool Follows(uint64_t older) const;
  /// The rows that differ from version `older`, each once.
  std::vector<int64_t> RowsSince(uint64_t older) const;
};

/// Sets copy[places] = table[rows], from the host to the context's GPU. Waits.
void UploadRows(StreamContext& ctx, const Array& table,
                const std::vector<int64_t>& rows, const Array& copy,
                const std::vector<int64_t>& places);

}  // namespace graph::detail
