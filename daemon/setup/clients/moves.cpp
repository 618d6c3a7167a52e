#include "setup/clients/moves.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"

namespace cordon::setup {
namespace {

/// Empty where the file system has no time of birth, since an inode's number alone is used again.
std::string identity_of(const std::string& folder) {
  struct statx status{};
  if (::statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0)
    return "";
  return fmt::format("{}:{}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

std::set<std::string> workspaces_in(const Record& record) {
  std::set<std::string> workspaces;
  for (const auto& [workspace, registration] : record.wishes.workspaces) workspaces.insert(workspace);
  for (const Installation& each : record.installations) workspaces.insert(each.workspace);
  workspaces.erase("");
  return workspaces;
}

struct Move {
  std::string from;
  std::string to;

  void follow(std::string& path) const {
    if (!path.empty() && is_within(path, from)) path.replace(0, from.size(), to);
  }

  template <class ByPath>
  void follow_keys(ByPath& paths) const {
    for (ByPath old = std::exchange(paths, {}); !old.empty();) {
      auto node = old.extract(old.begin());
      if constexpr (requires { node.key(); })
        follow(node.key());
      else
        follow(node.value());
      paths.insert(std::move(node));
    }
  }

  void follow(Wishes& wishes) const {
    follow_keys(wishes.workspaces);
    for (Rule& rule : wishes.rules) follow(rule.workspace);
    for (Skill& skill : wishes.skills) follow(skill.workspace);
  }

  /// An entry's value stays, so that `install` knows it for unedited.
  void follow(Record& record) const {
    for (Installation& installation : record.installations) {
      follow(installation.workspace);
      for (Entry& entry : installation.entries) follow(entry.file);
      follow_keys(installation.traces);
    }
    follow(record.wishes);
    for (Revision& revision : record.revisions) follow(revision.before);
    follow_keys(record.guidance);
    follow_keys(record.sections);
    follow_keys(record.copies);
    follow_keys(record.folders);
    follow_keys(record.identities);
  }
};

}  // namespace

bool is_gone(const std::string& workspace) {
  const Result<std::string> real = real_path(workspace + "/");
  return real ? *real != workspace
              : real.error().system_error == ENOENT || real.error().system_error == ENOTDIR;
}

void note_identities(Record& record) {
  const std::set<std::string> workspaces = workspaces_in(record);
  std::erase_if(record.identities, [&](const auto& each) { return !workspaces.contains(each.first); });
  for (const std::string& workspace : workspaces) {
    if (!is_gone(workspace)) record.identities[workspace] = identity_of(workspace);
  }
}

void follow_move(Record& record, const std::string& folder) {
  for (std::string path = folder; path.size() > 1 && !record.identities.contains(path);
       path = std::string(parent_path(path))) {
    const std::string identity = identity_of(path);
    const auto known = std::ranges::find_if(
        record.identities, [&](const auto& each) { return each.second == identity && is_gone(each.first); });
    if (!identity.empty() && known != record.identities.end()) return Move{known->first, path}.follow(record);
  }
}

}  // namespace cordon::setup
