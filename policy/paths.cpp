#include "policy/paths.h"

#include <fnmatch.h>

#include <algorithm>
#include <climits>

#include "base/path.h"

namespace cordon::policy {
namespace {

constexpr int max_symlinks = 40;
/// What reading a folder or Git's ignore rules costs of PathFinder's budget. Looking at one file costs 1.
constexpr size_t costly_question = 16;

/// The leading folders of an operand that no glob or expansion changes, or all of a literal one.
std::string_view fixed_part(const Field& operand) {
  const std::string_view text = operand.text;
  if (operand.is_literal()) return text;
  const size_t varying = std::min(text.find(shell::unknown), text.find_first_of("*?["));
  return text.substr(0, text.substr(0, varying).rfind('/') + 1);
}

void push_components(std::vector<std::string>& stack, std::string_view path) {
  const std::vector<std::string_view> names = path_components(path);
  stack.insert(stack.end(), names.rbegin(), names.rend());
}

}  // namespace

bool PathFinder::may_ask(size_t cost) {
  questions_left_ -= std::min(cost, questions_left_);
  return questions_left_ > 0;
}

bool PathFinder::in_workspace(std::string_view path) const {
  return is_within(path, surroundings_.workspace());
}

std::optional<PathFinder::Found> PathFinder::find(const Folder& from, std::string_view path, Last last) {
  if (path.size() >= PATH_MAX || path.contains(shell::unknown)) return std::nullopt;
  if (!from && !path.starts_with('/')) return std::nullopt;
  if (path.ends_with('/') || path.ends_with("/.")) last = Last::follow;

  Found found{.path = path.starts_with('/') ? "/" : *from, .kind = Kind::folder};
  std::vector<std::string> names;
  push_components(names, path);
  for (int symlinks = 0; !names.empty();) {
    if (symlinks > max_symlinks || !may_ask(1)) return std::nullopt;
    const std::string name = std::move(names.back());
    names.pop_back();
    std::string next = name == ".." ? std::string(parent_path(found.path)) : join_path(found.path, name);
    const Surroundings::Entry entry = surroundings_.inspect(next);
    if (entry.kind == Kind::symlink && (last == Last::follow || !names.empty())) {
      ++symlinks;
      found.through_symlink = true;
      if (entry.target.starts_with('/')) found.path = "/";
      push_components(names, entry.target);
      continue;
    }
    found.path = std::move(next);
    found.kind = entry.kind;
    // The sandbox has its own /proc and /dev, whose links lead elsewhere than the host's.
    if (found.path == "/proc" || found.path == "/dev") return std::nullopt;
  }
  return found;
}

std::optional<std::string> PathFinder::escape(const Folder& from, const Field& operand, Last last,
                                              bool creates) {
  const std::string_view path = fixed_part(operand);
  const bool starts_inside = path.starts_with('/') ? in_workspace(path) : from && in_workspace(*from);
  if (path.empty() || !starts_inside) return std::nullopt;
  auto found = find(from, path, last);
  if (!found || in_workspace(found->path) || surroundings_.is_visible(found->path)) return std::nullopt;
  // A link to something that the host lacks may well lead into the sandbox's own home or /tmp.
  if (found->kind == Kind::missing && (!creates || found->through_symlink)) return std::nullopt;
  while (found && found->kind == Kind::missing) found = find(from, parent_path(found->path));
  if (!found) return std::nullopt;
  return std::move(found->path);
}

bool PathFinder::is_rebuildable(const std::string& path) {
  return in_workspace(path) && path != surroundings_.workspace() && may_ask(costly_question) &&
         surroundings_.is_rebuildable(relative_to(path, surroundings_.workspace()));
}

bool PathFinder::is_too_large_to_keep(const Folder& from, const Field& operand) {
  const auto found =
      operand.is_known() && !operand.is_glob ? find(from, operand.text, Last::keep) : std::nullopt;
  return found && in_workspace(found->path) &&
         surroundings_.is_too_large_to_keep(relative_to(found->path, surroundings_.workspace()));
}

bool PathFinder::is_disposable(const Folder& from, const Field& operand) {
  if (!operand.is_known()) return false;
  const std::string_view fixed = fixed_part(operand);
  const auto found = find(from, fixed, Last::keep);
  if (!found) return false;
  if (!operand.is_glob) return is_rebuildable(found->path);

  // Only a glob in the last component is followed: a match further up could be a symlink.
  const std::string pattern = operand.text.substr(fixed.size());
  if (pattern.contains('/') || pattern.contains('\\') || !in_workspace(found->path)) return false;
  if (is_rebuildable(found->path)) return true;
  const auto names = may_ask(costly_question) ? surroundings_.names_in(found->path) : std::nullopt;
  return names && std::ranges::all_of(*names, [&](const std::string& name) {
           return ::fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) != 0 ||
                  is_rebuildable(join_path(found->path, name));
         });
}

}  // namespace cordon::policy
