#include "ops/skills/shelf.h"

namespace cordon::skills {

Result<Shelf::Snapshot> Shelf::current(const Build& build) {
  const std::scoped_lock lock(mutex_);
  if (!snapshot_) snapshot_ = TRY(build());
  return snapshot_;
}

Result<Shelf::Change> Shelf::refresh(const Build& build) {
  const std::scoped_lock lock(mutex_);
  Snapshot fresh = TRY(build());
  return Change{std::exchange(snapshot_, fresh), fresh};
}

}  // namespace cordon::skills
