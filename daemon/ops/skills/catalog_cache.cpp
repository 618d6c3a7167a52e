#include "ops/skills/catalog_cache.h"

namespace cordon::skills {

Result<CatalogCache::Snapshot> CatalogCache::current(const Build& build) {
  const std::scoped_lock lock(mutex_);
  if (!snapshot_) snapshot_ = TRY(build());
  return snapshot_;
}

Result<CatalogCache::Change> CatalogCache::refresh(const Build& build) {
  const std::scoped_lock lock(mutex_);
  Snapshot fresh = TRY(build());
  return Change{std::exchange(snapshot_, fresh), fresh};
}

}  // namespace cordon::skills
