#include "workspace/files/notes.h"

#include <fmt/core.h>

namespace cordon::files {

void Notes::add(std::string key, std::string message) {
  const std::scoped_lock lock(mutex_);
  notes_.emplace(std::move(key), std::move(message));
}

std::vector<std::string> Notes::summary(const std::function<bool(std::string_view)>& relevant) const {
  constexpr size_t max_shown = 10;
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> shown;
  size_t count = 0;
  for (const auto& [key, message] : notes_) {
    if (!key.empty() && relevant && !relevant(key)) continue;
    if (++count <= max_shown) shown.push_back(message);
  }
  if (count > max_shown) shown.push_back(fmt::format("{} more warnings are not shown.", count - max_shown));
  return shown;
}

}  // namespace cordon::files
