#include "ops/verify/tally.h"

#include <algorithm>
#include <utility>

namespace cordon::verify {

void Tally::add(formats::Finding finding) {
  const std::scoped_lock lock(mutex_);
  ++total_;
  kept_.push_back(std::move(finding));
  if (kept_.size() > 2 * end_) drop_later_pages();
}

void Tally::drop_later_pages() {
  std::ranges::sort(kept_);
  kept_.resize(std::min(kept_.size(), end_));
}

Report Tally::finish(size_t checked_files) {
  drop_later_pages();
  kept_.erase(kept_.begin(), kept_.begin() + static_cast<ptrdiff_t>(std::min(skip_, kept_.size())));
  return {checked_files, std::move(kept_), total_, warnings_.summary()};
}

}  // namespace cordon::verify
