#include "workspace/tree/path_classes.h"

#include <fcntl.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

namespace cordon::tree {

using policy::Secrecy;

namespace {

bool matches_any(const std::vector<files::Glob>& globs, std::string_view path) {
  for (; !globs.empty() && path != "."; path = parent_path(path)) {
    if (std::ranges::any_of(globs, [&](const files::Glob& glob) { return glob.matches(path); })) return true;
  }
  return false;
}

bool is_top_client_folder(std::string_view path) {
  const bool is_at_top = !path.contains('/') || parent_path(path) == ".github";
  return is_at_top && policy::protected_place(path) == path && policy::holds_protected_files(path);
}

}  // namespace

Classes::Classes(PathClasses& source, TreeState::Snapshot snapshot)
    : source_(&source),
      workspace_(&source.workspace_),
      secrets_(&source.secrets_),
      snapshot_(std::move(snapshot)) {}

void Classes::add(const Entry& entry) {
  const Destination place{join_path(workspace_->path(), entry.path), entry.type};
  if (entry.type == Type::sealed) rules_.push_back({Class::sealed, place});
  if (entry.type == Type::symlink) add_symlink(entry.path);
  if (entry.type == Type::folder && is_top_client_folder(entry.path))
    rules_.push_back({Class::client_folder, place});
  if (entry.type != Type::file) return;
  if (source_->is_protected(entry.path)) rules_.push_back({Class::protected_file, place});
  if (source_->secrecy_of(entry.path) != Secrecy::none) maybe_secret_.push_back(place);
}

void Classes::add_symlink(const std::string& name) {
  const auto add_file = [&](const std::string& path, const Destination& place) {
    if (place.type == Type::folder) return;
    if (source_->is_protected(path)) rules_.push_back({Class::protected_file, place});
    if (!is_within(place.path, workspace_->path())) return;
    if (place.type && source_->secrecy_of(path) != Secrecy::none && !secrets_->is_exempt(path)) {
      maybe_secret_.push_back(place);
      aliases_.push_back({path, place});
    }
  };
  const Destination place = follow(join_path(workspace_->path(), name));
  add_file(name, place);
  // Whatever it leads to, it stands for all of a client's folder.
  if (policy::holds_protected_files(name))
    rules_.push_back({Class::protected_file, {join_path(workspace_->path(), name), Type::symlink}});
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
      } else if (policy::holds_secret_files(name) ||
                 (policy::holds_protected_files(join_path(name, inner)) &&
                  !is_within(join_path(workspace_->path(), name), place.path))) {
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
  Secrecy secrecy = source_->secrecy_of(path);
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

/// Git runs the hooks and the configuration of such a folder when somebody works in it, or pushes to it.
bool Classes::could_make_bare_repository(std::string_view path) const {
  const auto has_head = [&](std::string_view folder) {
    return type_at(join_path(workspace_->path(), join_path(folder, "HEAD"))).has_value();
  };
  const std::string_view name = base_name(path);
  const std::string_view folder = parent_path(path);
  return policy::is_head(name) ||
         ((name == "config" || name == "config.worktree" || name == "commondir") && has_head(folder)) ||
         (base_name(folder) == "hooks" && has_head(parent_path(folder)));
}

std::optional<Class> Classes::class_for_writing(std::string_view path) const {
  if (is_git_data(path)) return Class::git_data;
  if (has_rule(Class::git_program, path)) return Class::git_program;
  if (source_->is_protected(path) || has_rule(Class::protected_file, path) ||
      could_make_bare_repository(path) || std::ranges::any_of(other_names(path), policy::is_protected_file)) {
    return Class::protected_file;
  }
  return std::nullopt;
}

bool Classes::has_moved_here(std::string_view path) const {
  return !moved_secrets_.empty() && moved_secrets_.contains(join_path(workspace_->path(), path));
}

bool Classes::is_secret(const std::string& path, std::string_view bytes) const {
  return has_moved_here(path) || (secrets_->is_secret(path, secrecy_of(path), bytes) &&
                                  !source_->provenance_.knows(Provenance::Fact::agents_own,
                                                              join_path(workspace_->path(), path), bytes));
}

bool Classes::is_secret(const std::string& path, int file) const {
  if (has_moved_here(path)) return true;
  if (!secrets_->is_secret(path, secrecy_of(path), file)) return false;
  const std::string absolute = join_path(workspace_->path(), path);
  struct stat status{};
  if (!source_->provenance_.knows_any(Provenance::Fact::agents_own, absolute) ||
      ::fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, mib)) {
    return true;
  }
  // One byte more shows a file that is growing.
  std::string bytes(status.st_size + 1, '\0');
  if (::pread(file, bytes.data(), bytes.size(), 0) != status.st_size) return true;
  bytes.pop_back();
  return !source_->provenance_.knows(Provenance::Fact::agents_own, absolute, bytes);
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
  std::vector<Rule> rules = hidden_rules();
  std::erase_if(rules, [](const Rule& rule) { return rule.kind != Class::secret; });
  return rules;
}

std::vector<Rule> Classes::hidden_rules() const {
  std::vector<FollowedSecrets::Sighting> seen;
  std::multimap<std::string_view, const Destination*> places;
  for (const Destination& place : maybe_secret_) {
    // The type comes first, so that a FIFO or a device is never opened.
    struct stat status{};
    if (::lstat(place.path.c_str(), &status) != 0 && (errno == ENOENT || errno == ENOTDIR)) continue;
    const Fd file = S_ISREG(status.st_mode)
                        ? sandbox::open_without_symlinks(place.path, O_RDONLY | O_NONBLOCK | O_NOCTTY)
                        : Fd();
    if (file) ::fstat(file.get(), &status);
    seen.push_back({place.path, status.st_ino,
                    is_secret(std::string(relative_to(place.path, workspace_->path())), file.get())});
    places.emplace(place.path, &place);
  }
  for (const Rule& rule : rules_) {
    if (rule.kind == Class::sealed) seen.push_back({rule.place.path, Stamp::at(rule.place.path).inode, true});
  }

  std::vector<Rule> rules;
  for (FollowedSecrets::Sighting& secret : source_->followed_.complete(std::move(seen))) {
    Destination place{std::move(secret.path), Type::file};
    const auto [first, last] = places.equal_range(place.path);
    for (auto each = first; each != last; ++each)
      std::ranges::copy(each->second->way, std::back_inserter(place.way));
    const bool is_sealed = first == last && type_at(place.path) != Type::file;
    rules.push_back({is_sealed ? Class::sealed : Class::secret, std::move(place), Guarding::mounted,
                     secret.inode, secret.has_moved});
  }
  return rules;
}

std::vector<std::string> Classes::deciding_files() const {
  std::vector<std::string> paths;
  paths.reserve(maybe_secret_.size() + repositories_.size());
  for (const Destination& place : maybe_secret_) paths.push_back(place.path);
  for (const git_data::GitLayout& git : repositories_) paths.push_back(git.common_dir + "/config");
  return paths;
}

std::vector<std::string> Classes::possible_secrets() const {
  std::vector<std::string> paths;
  paths.reserve(maybe_secret_.size() + moved_secrets_.size());
  for (const Destination& place : maybe_secret_)
    paths.emplace_back(relative_to(place.path, workspace_->path()));
  for (const std::string& path : moved_secrets_) paths.emplace_back(relative_to(path, workspace_->path()));
  std::ranges::sort(paths);
  return paths;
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
      options_(std::move(options)),
      tree_(workspace, {.wants = std::bind_front(&PathClasses::may_have_class, this),
                        .skips_dependencies = true,
                        .follows_writes = false,
                        .wakeup = &wakeup_}),
      secrets_(workspace, options_.exemptions),
      provenance_(workspace.user()),
      followed_(workspace.path(), workspace.state_folder()),
      build_output_(workspace, provenance_) {
  std::erase_if(options_.own_programs,
                [&](const std::string& path) { return !is_within(path, workspace.path()); });
}

bool PathClasses::is_protected(std::string_view path) const {
  return policy::is_protected_file(path) || matches_any(options_.more_protected, path);
}

Secrecy PathClasses::secrecy_of(std::string_view path) const {
  return matches_any(options_.more_secrets, path) ? Secrecy::always : policy::secrecy_of(path);
}

bool PathClasses::may_have_class(std::string_view path, Type type) const {
  if (type == Type::sealed || policy::is_dot_git(base_name(path))) return true;
  if (type == Type::folder) return is_top_client_folder(path);
  if (is_protected(path) || secrecy_of(path) != Secrecy::none || policy::is_head(base_name(path)))
    return true;
  return type == Type::symlink && (policy::holds_protected_files(path) || policy::holds_secret_files(path));
}

Result<Classes> PathClasses::gather(bool with_git_programs) {
  Classes classes(*this, TRY(tree_.snapshot()));
  const auto& entries = classes.snapshot_.entries;
  const ShortageWatch shortage;
  GitPlaces git = find_git_data(workspace_, *entries);
  classes.rules_ = std::move(git.rules);
  for (const Entry& entry : *entries) classes.add(entry);
  if (with_git_programs) {
    std::ranges::move(find_git_programs(workspace_, git.repositories), std::back_inserter(classes.rules_));
    build_output_.ease(entries, classes.rules_);
  }
  for (const std::string& program : options_.own_programs)
    classes.rules_.push_back({Class::protected_file, follow(program)});
  classes.repositories_ = std::move(git.repositories);
  const std::scoped_lock lock(mutex_);
  classes.moved_secrets_ = followed_.moved(std::exchange(last_entries_, entries) != entries);
  TRY(shortage.check());
  return classes;
}

Result<std::vector<files::Glob>> compile_globs(std::span<const std::string> globs, std::string_view flag) {
  std::vector<files::Glob> compiled;
  for (const std::string& glob : globs) {
    const auto refuse = [&](const Error& cause) {
      return fail(Code::invalid_argument, "{} {}: {}.", flag, excerpt(glob), cause.message);
    };
    if (glob.starts_with('/') || glob.starts_with("~/") || glob.starts_with("../"))
      return refuse({.message = "give it relative to the workspace"});
    const auto patterns = files::expand_braces(glob, 256);
    if (!patterns) return refuse(patterns.error());
    for (std::string_view pattern : *patterns) {
      if (pattern.ends_with('/')) pattern.remove_suffix(1);
      const std::string_view anywhere = pattern.contains('/') ? "" : "**/";
      if (pattern.starts_with("./")) pattern.remove_prefix(2);
      auto one = files::Glob::compile(fmt::format("{}{}", anywhere, pattern));
      if (!one) return refuse(one.error());
      compiled.push_back(std::move(*one));
    }
  }
  return compiled;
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
