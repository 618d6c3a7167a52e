#include "workspace/root/host_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/path.h"

namespace cordon::workspace {

bool is_within_any(const std::string& path, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

Result<HostPath> trace_host_path(const std::string& path, const std::vector<std::string>& writable) {
  constexpr size_t max_links = 40;
  HostPath traced{.real = "/", .is_folder = true};
  std::vector<std::string> pending;
  const auto push = [&](std::string_view more) {
    const auto names = path_components(more);
    pending.insert(pending.end(), names.rbegin(), names.rend());
  };
  push(path);
  while (!pending.empty()) {
    const std::string next = normalize_path(join_path(traced.real, pending.back()));
    pending.pop_back();
    struct stat status{};
    if (::lstat(next.c_str(), &status) != 0) return fail_errno("cannot find {}", path);
    if (!S_ISLNK(status.st_mode)) {
      traced.real = next;
      traced.is_folder = S_ISDIR(status.st_mode);
      continue;
    }
    if (is_within_any(next, writable)) {
      return fail(Code::symlink_escape, "{} is a symlink that commands can change. Name its target instead",
                  next);
    }
    std::array<char, PATH_MAX> target{};
    if (traced.links.size() == max_links) return fail(Code::not_found, "{} leads into a symlink loop", path);
    if (::readlink(next.c_str(), target.data(), target.size() - 1) < 0)
      return fail_errno("cannot read {}", next);
    traced.links.push_back({next, target.data()});
    if (target[0] == '/') traced.real = "/";
    push(target.data());
  }
  return traced;
}

bool can_be_changed(std::string path, const std::vector<std::string>& writable) {
  auto traced = trace_host_path(path, writable);
  while (!traced && traced.error().code != Code::symlink_escape && parent_path(path) != path) {
    path = std::string(parent_path(path));
    traced = trace_host_path(path, writable);
  }
  return !traced || is_within_any(traced->real, writable);
}

}  // namespace cordon::workspace
