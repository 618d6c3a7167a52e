#include "commands/layers/quarantine/evidence.h"

#include <algorithm>
#include <tuple>

#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/config_rules.h"
#include "workspace/root/host_path.h"

namespace cordon::quarantine {
namespace {

using Fact = tree::Provenance::Fact;

/// Git LFS writes these into each repository that it meets, and they run nothing but Git LFS.
bool is_lfs_hook(std::string_view name, std::string_view text) {
  constexpr std::string_view start = "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ";
  const std::string end = fmt::format("; exit 2; }}\ngit lfs {} \"$@\"\n", name);
  if (!text.starts_with(start) || !text.ends_with(end) || text.size() < start.size() + end.size() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string_view::npos) {
    return false;
  }
  // Between them it prints a message in double quotes.
  const std::vector<std::string_view> parts =
      split(text.substr(start.size(), text.size() - start.size() - end.size()), '"');
  const auto is_text = [](std::string_view part) {
    return part.find_first_of("$`") == std::string_view::npos && !part.ends_with('\\');
  };
  return std::ranges::all_of(parts, is_text) &&
         ((parts.size() == 3 && parts[0] == "echo >&2 " && parts[2].empty()) ||
          (parts.size() == 5 && parts[0] == "printf >&2 " && parts[1] == R"(\n%s\n\n)" && parts[2] == " " &&
           parts[4].empty()));
}

}  // namespace

/// Git wrote both pointers, and no command could have written the one outside.
bool Evidence::is_users_worktree(const std::string& path, const Item& pointer) const {
  const auto spelled = pointer_target(pointer);
  if (pointer.kind != Item::Kind::file || !spelled || pointer.destination.empty()) return false;
  const std::string record = git_data::path_from(parent_path(path), *spelled);
  const auto traced = workspace::trace_host_path(record, writable_);
  if (!traced || workspace::is_within_any(traced->real, writable_)) return false;
  const auto back = git_data::read_back_pointer(traced->real).value_or(std::nullopt);
  return back && normalize_path(*back) == path;
}

std::string Evidence::path_in_checkout(const std::string& path) const {
  std::string_view top = parent_path(path);
  while (top.size() > workspace_.path().size() && !tree::type_at(join_path(top, ".git")))
    top = parent_path(top);
  const std::string outermost = workspace_.git_or_default().top;
  return std::string(relative_to(path, top == workspace_.path() ? std::string_view(outermost) : top));
}

void Evidence::approve(const std::string& path, const Item& item) const {
  std::ignore = provenance_.note(Fact::approved, path, item.content);
}

void Evidence::sift(std::vector<Correction>& corrections, const Leave& leave) {
  // A second name would let a command change the file later, whatever it holds now.
  const auto may_stay = [](const Correction& one) {
    return one.found && !one.found->linked && !one.reopens_folder();
  };
  std::erase_if(corrections, [&](const Correction& one) {
    if (!may_stay(one)) return false;
    const Item& found = *one.found;
    if (found.role == Item::Role::protected_file &&
        (leave.for_all || leave.names.contains(base_name(one.path))))
      return true;
    if (found.role == Item::Role::pointer)
      return is_users_worktree(one.path, found) || provenance_.knows(Fact::approved, one.path, found.content);
    return provenance_.knows(Fact::approved, one.path, found.content) ||
           (found.role == Item::Role::program && found.kind == Item::Kind::file &&
            is_lfs_hook(base_name(one.path), found.content));
  });

  std::vector<UsersCommits::File> files;
  std::vector<std::string> paths;
  for (const Correction& one : corrections) {
    if (!may_stay(one) || one.found->kind == Item::Kind::other || !is_within(one.path, workspace_.path()) ||
        one.path.contains("/.git/"))
      continue;
    files.push_back({path_in_checkout(one.path), one.found->content});
    paths.push_back(one.path);
  }
  const std::vector<bool> held = commits_.hold(files);
  std::set<std::string> no_news;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (held[i]) no_news.insert(paths[i]);
  }
  std::erase_if(corrections, [&](const Correction& one) { return no_news.contains(one.path); });
}

}  // namespace cordon::quarantine
