#include "commands/layers/quarantine/evidence.h"

#include <algorithm>
#include <climits>
#include <map>
#include <ranges>
#include <tuple>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/checkouts.h"
#include "policy/git_calls.h"
#include "workspace/root/host_path.h"

namespace cordon::quarantine {
namespace {

using Fact = tree::Provenance::Fact;

/// A second name would let a command change the file later, whatever it holds now.
bool may_stay(const Correction& one) {
  return one.found && !one.found->linked && !one.reopens_folder();
}

}  // namespace

/// The record of the user's worktree in `top`, or empty. Git wrote both pointers, and no command could have
/// written the one outside.
std::string Evidence::users_record(const std::string& top, std::string_view pointer) const {
  const auto spelled = git_data::parse_git_pointer(pointer);
  if (!spelled) return "";
  const auto traced = workspace::trace_host_path(git_data::path_from(top, *spelled), writable_);
  if (!traced || workspace::is_within_any(traced->real, writable_)) return "";
  const auto back = git_data::read_back_pointer(traced->real).value_or(std::nullopt);
  return back && normalize_path(*back) == top + "/.git" ? traced->real : "";
}

std::string Evidence::users_record(const std::string& top) const {
  return users_record(top, git_data::read_file(top + "/.git", git_data::Symlinks::refuse, PATH_MAX)
                               .value_or(std::nullopt)
                               .value_or(""));
}

bool Evidence::is_being_checked_out(const std::string& path) const {
  const std::string record = users_record(checkout_of(workspace_, path).top);
  return !record.empty() && path_exists(record + "/index.lock");
}

void Evidence::approve(const std::string& path, const Item& item) const {
  std::ignore = provenance_.note(Fact::approved, path, item.content);
}

void Evidence::sift(std::vector<Correction>& corrections, const Leave& leave) {
  std::erase_if(corrections, [&](const Correction& one) {
    if (!may_stay(one)) return false;
    const Item& found = *one.found;
    if (found.role == Item::Role::protected_file &&
        (leave.for_all || leave.names.contains(base_name(one.path))))
      return true;
    if (found.role == Item::Role::pointer && found.kind == Item::Kind::file &&
        !users_record(std::string(parent_path(one.path)), found.content).empty())
      return true;
    return provenance_.knows(Fact::approved, one.path, found.content) ||
           (found.role == Item::Role::program && found.kind == Item::Kind::file &&
            policy::is_lfs_hook(base_name(one.path), found.content));
  });
  sift_checked_out(corrections);
}

void Evidence::sift_checked_out(std::vector<Correction>& corrections) {
  Checkouts checkouts(workspace_);
  std::set<std::string> no_news;
  std::multimap<UsersCommits::Entry, std::string> paths_by_entry;
  for (const Correction& one : corrections) {
    if (!may_stay(one) || !is_in_work_tree(workspace_, one)) continue;
    const std::string top = checkout_of(workspace_, one.path).top;
    if (const std::string record = users_record(top); !record.empty()) {
      if (checkouts.stages(record, relative_to(one.path, top), one.found->content)) no_news.insert(one.path);
      continue;
    }
    for (UsersCommits::Entry& entry : checkouts.entries_that_give(one.path, one.found->content))
      paths_by_entry.emplace(std::move(entry), one.path);
  }
  const auto entries = std::views::keys(paths_by_entry);
  const std::set<UsersCommits::Entry> held = commits_.hold({entries.begin(), entries.end()});
  for (const auto& [entry, path] : paths_by_entry) {
    if (held.contains(entry)) no_news.insert(path);
  }
  std::erase_if(corrections, [&](const Correction& one) { return no_news.contains(one.path); });
}

}  // namespace cordon::quarantine
