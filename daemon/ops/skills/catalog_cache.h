#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/error.h"

namespace cordon::skills {

class Catalog;

/// Holds the catalog that is in use. Whoever has an earlier one keeps it whole. Thread-safe.
class CatalogCache {
 public:
  using Snapshot = std::shared_ptr<const Catalog>;
  using Build = std::function<Result<Snapshot>()>;

  struct Change {
    /// Null where none had been built.
    Snapshot before;
    Snapshot after;
  };

  /// Builds the first one.
  Result<Snapshot> current(const Build& build);
  Result<Change> refresh(const Build& build);

 private:
  /// Held while building, so that a later refresh never loses to an earlier one.
  std::mutex mutex_;
  Snapshot snapshot_;
};

}  // namespace cordon::skills
