#include "workspace/tree/path_classes.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

namespace cordon::tree {

using policy::Secrecy;

namespace {

bool may_have_class(std::string_view path, Type type) {
  if (type == Type::sealed || policy::is_dot_git(base_name(path))) return true;
  if (type == Type::folder) return false;
  if (policy::is_protected_file(path) || policy::secrecy_of(path) != Secrecy::none) return true;
  return type == Type::symlink && (policy::holds_protected_files(path) || policy::holds_secret_files(path));
}

}  // namespace

Coverage classed_names() {
  return {.wants = may_have_class, .skips_dependencies = true, .follows_writes = false};
}

void Classes::add(const Entry& entry) {
  const Destination place{join_path(workspace_->path(), entry.path), entry.type};
  if (entry.type == Type::sealed) rules_.push_back({Class::sealed, place});
  if (entry.type == Type::symlink) add_symlink(entry.path);
  if (entry.type != Type::file) return;
  if (policy::is_protected_file(entry.path)) rules_.push_back({Class::protected_file, place});
  if (policy::secrecy_of(entry.path) != Secrecy::none) maybe_secret_.push_back(place);
}

void Classes::add_symlink(const std::string& name) {
  const auto add_file = [&](const std::string& path, const Destination& place) {
    if (place.type == Type::folder) return;
    if (policy::is_protected_file(path)) rules_.push_back({Class::protected_file, place});
    if (!is_within(place.path, workspace_->path())) return;
    if (place.type && policy::secrecy_of(path) != Secrecy::none && !secrets_->is_exempt(path)) {
      maybe_secret_.push_back(place);
      aliases_.push_back({path, place});
    }
  };
  const Destination place = follow(join_path(workspace_->path(), name));
  add_file(name, place);
  if (!policy::holds_protected_files(name) && !policy::holds_secret_files(name)) return;
  if (!is_within(place.path, workspace_->path()) || place.type == Type::file) return;
  // Otherwise one `ln -s . .ssh` would make every file secret.
  if (policy::holds_secret_files(name) && is_within(join_path(workspace_->path(), name), place.path)) return;

  aliases_.push_back({name, place});
  for (std::vector<std::string> unread{"."}; !unread.empty();) {
    const std::string folder = std::move(unread.back());
    unread.pop_back();
    for (const Entry& entry : entries_in(join_path(place.path, folder))) {
      const std::string inner = join_path(folder, entry.path);
      if (entry.type != Type::folder) {
        add_file(join_path(name, inner), follow(join_path(workspace_->path(), join_path(name, inner))));
      } else if (policy::holds_secret_files(name)) {
        unread.push_back(inner);
      }
    }
  }
}

std::vector<std::string> Classes::other_names(std::string_view path) const {
  std::vector<std::string> names;
  if (aliases_.empty()) return names;
  const std::string absolute = join_path(workspace_->path(), path);
  for (const Alias& alias : aliases_) {
    if (is_within(absolute, alias.place.path))
      names.push_back(join_path(alias.name, relative_to(absolute, alias.place.path)));
  }
  return names;
}

Secrecy Classes::secrecy_of(std::string_view path) const {
  Secrecy secrecy = policy::secrecy_of(path);
  for (const std::string& name : other_names(path)) {
    if (!secrets_->is_exempt(name)) secrecy = std::max(secrecy, policy::secrecy_of(name));
  }
  return secrecy;
}

bool Classes::has_rule(Class kind, std::string_view path) const {
  // Any letter case, since some filesystems fold it.
  const std::string absolute = join_path(workspace_->path(), path);
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    const std::string& place = rule.place.path;
    // Replacing a symlink on the way would put another file in the guarded one's place.
    if (rule.kind == kind && std::ranges::count(rule.place.way, absolute) > 0) return true;
    return rule.kind == kind && place.size() > workspace_->path().size() && absolute.size() >= place.size() &&
           (absolute.size() == place.size() || absolute[place.size()] == '/') &&
           equals_ignoring_case(std::string_view(absolute).substr(0, place.size()), place);
  });
}

bool Classes::is_git_data(std::string_view path) const {
  return workspace_->is_git_data(path) || has_rule(Class::git_data, path);
}

std::optional<Class> Classes::class_for_writing(std::string_view path) const {
  if (is_git_data(path)) return Class::git_data;
  if (has_rule(Class::git_program, path)) return Class::git_program;
  if (policy::is_protected_file(path) || has_rule(Class::protected_file, path) ||
      std::ranges::any_of(other_names(path), policy::is_protected_file)) {
    return Class::protected_file;
  }
  return std::nullopt;
}

Result<> Classes::check_read(const std::string& path, int file) const {
  if (is_git_data(path)) {
    return fail(Code::permission_denied,
                "{} is Git's own data, which file tools do not touch. Use the git tools.", excerpt(path));
  }
  if (is_secret(path, file)) return fail(Code::permission_required, "{} is a secret file", excerpt(path));
  return {};
}

std::vector<Rule> Classes::secret_rules() const {
  std::vector<Rule> rules;
  for (const Destination& place : maybe_secret_) {
    const std::string path(relative_to(place.path, workspace_->path()));
    // The type comes first, so that a FIFO or a device is never opened.
    struct stat status{};
    const bool is_regular = ::lstat(place.path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    const Fd file =
        is_regular ? sandbox::open_without_symlinks(place.path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : Fd();
    if (is_secret(path, file.get())) rules.push_back({Class::secret, place});
  }
  return rules;
}

std::vector<std::string> Classes::tracked_secrets() const {
  std::vector<std::string> paths;
  for (const Rule& rule : secret_rules()) {
    std::string path(relative_to(rule.place.path, workspace_->path()));
    if (secrets_->is_tracked(path) && std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
  }
  return paths;
}

PathClasses::PathClasses(const workspace::Workspace& workspace, Options options)
    : workspace_(workspace),
      tree_(workspace, classed_names()),
      secrets_(workspace, std::move(options.exemptions)),
      own_programs_(std::move(options.own_programs)) {
  std::erase_if(own_programs_, [&](const std::string& path) { return !is_within(path, workspace.path()); });
}

Result<std::vector<std::string>> PathClasses::git_entries() {
  const TreeState::Snapshot snapshot = TRY(tree_.snapshot());
  std::vector<std::string> paths;
  for (const Entry& entry : *snapshot.entries) {
    if (entry.type == Type::sealed || is_repository(workspace_, entry)) paths.push_back(entry.path);
  }
  return paths;
}

Result<Classes> PathClasses::gather(bool with_git_programs) {
  Classes classes(workspace_, secrets_, TRY(tree_.snapshot()));
  const auto& entries = classes.snapshot_.entries;
  const ShortageWatch shortage;
  GitPlaces git = find_git_data(workspace_, *entries);
  classes.rules_ = std::move(git.rules);
  for (const Entry& entry : *entries) classes.add(entry);
  for (const std::string& program : own_programs_)
    classes.rules_.push_back({Class::protected_file, follow(program)});
  if (with_git_programs)
    std::ranges::move(find_git_programs(workspace_, git.repositories), std::back_inserter(classes.rules_));
  TRY(shortage.check());
  return classes;
}

std::vector<std::string> find_own_programs(const std::string& folder) {
  std::vector<std::string> programs;
  if (auto running = real_path("/proc/self/exe")) programs.push_back(std::move(*running));
  const std::string real = real_path(folder).value_or(folder);
  for (const Entry& entry : entries_in(real)) {
    if (entry.type != Type::folder && entry.path.starts_with("cordon-"))
      programs.push_back(join_path(real, entry.path));
  }
  return programs;
}

}  // namespace cordon::tree
