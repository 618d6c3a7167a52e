// Moves old days of the claims' journal into compressed files, and reads the journal across them.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/claims/registry.h"

namespace cordon::claims {

inline constexpr int64_t default_hot_days = 7;
inline constexpr int64_t max_hot_days = 36'500;

struct ArchivedDay {
  /// Such as 2026-01-31, in UTC.
  std::string day;
  /// In the registry's `archive` folder.
  std::string file;
  size_t events = 0;
};

struct Maintenance {
  std::vector<ArchivedDay> archived;
  /// How many events stay in the database.
  int64_t hot_events = 0;
};

/// Moves every day but today and the `hot_days` before it into gzipped JSON Lines files. A day leaves the
/// journal only once its file is durable and has been read back.
Result<Maintenance> archive_old_days(Registry& registry, int64_t hot_days);

/// Shows `visit` the JSON of each event from `since_ms` on, oldest first, archived ones included. It may show
/// some earlier ones too. Gives a warning for each archive that is missing or damaged.
Result<std::vector<std::string>> walk_journal(const Registry& registry, state::Transaction& transaction,
                                              int64_t since_ms,
                                              const std::function<void(std::string_view)>& visit);

}  // namespace cordon::claims
