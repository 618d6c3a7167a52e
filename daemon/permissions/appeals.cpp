#include "permissions/appeals.h"

#include <algorithm>

namespace cordon::permissions {

void Appeals::listen(std::function<void()> news) {
  const std::scoped_lock lock(mutex_);
  news_ = std::move(news);
}

void Appeals::add(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto same = std::ranges::find(appeals_, id, &Appeal::id);
  appeals_.push_back({id, same == appeals_.end() ? Stage::waiting : same->stage});
  if (news_) news_();
}

bool Appeals::is_open(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      appeals_, [&](const Appeal& appeal) { return appeal.id == id && appeal.stage != Stage::over; });
}

void Appeals::remove(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(appeals_, id, &Appeal::id); found != appeals_.end())
    appeals_.erase(found);
}

bool Appeals::has_news() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(appeals_, Stage::waiting, &Appeal::stage) > 0;
}

std::string Appeals::take_for_prompt() {
  const std::scoped_lock lock(mutex_);
  const auto first = std::ranges::find(appeals_, Stage::waiting, &Appeal::stage);
  if (first == appeals_.end()) return "";
  for (Appeal& appeal : appeals_) {
    if (appeal.id == first->id) appeal.stage = Stage::prompted;
  }
  return first->id;
}

void Appeals::end_prompts() {
  const std::scoped_lock lock(mutex_);
  for (Appeal& appeal : appeals_) {
    if (appeal.stage == Stage::prompted) appeal.stage = Stage::over;
  }
}

}  // namespace cordon::permissions
