#include "sandbox/spares.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

/// Two each for plain commands, git that records, git that checks out, and the git tools.
constexpr size_t max_spares = 8;

}  // namespace

Spares::Spares(const View& view) {
  for (const Mount& mount : view) {
    if (mount.kind == Mount::Kind::writable || mount.kind == Mount::Kind::private_folder)
      anchors_.push_back(look_at(mount.source));
  }
}

Spares::Anchor Spares::look_at(const std::string& path) {
  struct stat status{};
  ::fstat(open_without_symlinks(path, O_PATH).get(), &status);
  return {path, status.st_dev, status.st_ino};
}

Fd Spares::take(const std::string& enclosure) {
  Fd channel;
  {
    const std::scoped_lock lock(mutex_);
    const auto spare = std::ranges::find(waiting_, enclosure, &std::pair<std::string, Fd>::first);
    if (spare == waiting_.end()) return {};
    channel = std::move(spare->second);
    waiting_.erase(spare);
  }
  const auto holds = [](const Anchor& anchor) { return anchor.inode != 0 && look_at(anchor.path) == anchor; };
  return std::ranges::all_of(anchors_, holds) ? std::move(channel) : Fd();
}

size_t Spares::count(const std::string& enclosure) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(waiting_, enclosure, &std::pair<std::string, Fd>::first);
}

void Spares::keep(std::string enclosure, Fd channel) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace_back(std::move(enclosure), std::move(channel));
  if (waiting_.size() > max_spares) waiting_.pop_front();
}

}  // namespace cordon::sandbox
