#include "commands/layers/guards/layer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/guards/guard_plan.h"

namespace cordon::guards {
namespace {

using commands::Diagnostic;
using policy::Permission;

std::string name_a_few(const std::vector<std::string>& paths, const std::string& top) {
  constexpr size_t few = 5;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(paths.size(), few); ++i)
    names.push_back(excerpt(relative_to(paths[i], top)));
  if (paths.size() > few) names.push_back(fmt::format("{} more", paths.size() - few));
  return join(names, ", ");
}

/// The files that exist in the workspace and that a command may not write. Those inside a `.git` are the
/// quarantine's concern.
std::set<std::string> list_protected(const workspace::Workspace& workspace, const tree::Classes& classes,
                                     bool may_write_protected) {
  std::set<std::string> paths;
  for (const auto& [kind, place] : classes.rules()) {
    if (kind != tree::Class::git_program && (kind != tree::Class::protected_file || may_write_protected))
      continue;
    const auto add = [&](const std::string& path) {
      if (is_within(path, workspace.path()) && !classes.is_git_data(relative_to(path, workspace.path())))
        paths.insert(path);
    };
    if (place.type) add(place.path);
    for (const std::string& step : place.way) {
      if (tree::type_at(step) == tree::Type::symlink) add(step);
    }
  }
  return paths;
}

/// Whether a protected file can appear only under a name that the tree state follows, and not also where a
/// symlink or Git's configuration points.
bool names_tell_all(const workspace::Workspace& workspace, const tree::Classes& classes) {
  const auto is_symlink = [](const tree::Entry& entry) { return entry.type == tree::Type::symlink; };
  const auto is_in_work_tree = [&](const tree::Rule& rule) {
    const std::string& path = rule.place.path;
    return rule.kind == tree::Class::git_program &&
           (!rule.place.way.empty() ||
            (is_within(path, workspace.path()) && !classes.is_git_data(relative_to(path, workspace.path()))));
  };
  return std::ranges::none_of(*classes.snapshot().entries, is_symlink) &&
         std::ranges::none_of(classes.rules(), is_in_work_tree);
}

/// Whether `copy` has nothing that `original` has not: the same bytes and mode, or only such files.
bool is_copy_of(const std::string& copy, const std::string& original, int depth = 0) {
  constexpr int max_depth = 8;
  const std::optional<tree::Type> type = tree::type_at(copy);
  if (type != tree::type_at(original) || depth > max_depth) return false;
  if (type == tree::Type::folder) {
    const Fd folder = sandbox::open_without_symlinks(copy, O_PATH | O_DIRECTORY);
    const auto names = list_names(folder.get());
    return names && std::ranges::all_of(*names, [&](const std::string& name) {
             return is_copy_of(join_path(copy, name), join_path(original, name), depth + 1);
           });
  }
  const auto read = [](const std::string& path) -> std::optional<std::pair<mode_t, std::string>> {
    const Fd file = sandbox::open_without_symlinks(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    auto bytes = read_all(file.get(), mib);
    if (!bytes) return std::nullopt;
    return std::pair(status.st_mode & S_IXUSR, std::move(*bytes));
  };
  const auto content = read(copy);
  return content && content == read(original);
}

/// No mount can guard a file that does not exist, so one that appears is reported.
class NewFileReporter : public commands::Attachment {
 public:
  NewFileReporter(const workspace::Workspace& workspace, tree::PathClasses& source,
                  const tree::Classes& before, bool may_write_protected, std::vector<Diagnostic> diagnostics)
      : workspace_(workspace),
        source_(source),
        may_write_protected_(may_write_protected),
        start_(names_tell_all(workspace, before) ? std::optional(before.snapshot().mark) : std::nullopt),
        known_(list_protected(workspace, before, may_write_protected)),
        diagnostics_(std::move(diagnostics)) {}

  /// The result waits for this, so it leaves the usual case, where nothing has changed, to release().
  void check(commands::Remaining /*remaining*/) override {
    if (!start_) return look();
    const auto changes = source_.tree().changes_since(*start_);
    if (!changes || !changes->list.empty()) look();
  }
  void release() override { look(); }
  std::vector<Diagnostic> take_diagnostics() override { return std::exchange(diagnostics_, {}); }

 private:
  /// A new worktree repeats the workspace's own protected files, which is no news.
  bool is_checked_out_copy(const std::string& path) const {
    for (std::string_view top = parent_path(path); top.size() > workspace_.path().size();
         top = parent_path(top)) {
      if (tree::type_at(join_path(top, ".git")) != tree::Type::file) continue;
      const std::string original = join_path(workspace_.path(), relative_to(path, top));
      return known_.contains(original) && is_copy_of(path, original);
    }
    return false;
  }

  void look() {
    const auto classes = source_.for_writing();
    if (!classes) return;
    std::vector<std::string> appeared;
    for (const std::string& path : list_protected(workspace_, *classes, may_write_protected_)) {
      if (known_.contains(path) || is_checked_out_copy(path)) continue;
      known_.insert(path);
      appeared.push_back(path);
    }
    if (appeared.empty()) return;
    std::string evidence =
        "Protected files appeared while the command ran: " + name_a_few(appeared, workspace_.path());
    // The agent may keep a result to itself, so the operator is told as well.
    log::warning("{}", evidence);
    diagnostics_.push_back({.code = "PROTECTED_FILE_CREATED",
                            .severity = "warning",
                            .evidence = std::move(evidence),
                            .suggested_fix =
                                "Editors, agent clients or Git run what such files say, outside the "
                                "sandbox. Tell the user, who should review or remove them."});
  }

  const workspace::Workspace& workspace_;
  tree::PathClasses& source_;
  bool may_write_protected_;
  /// When the command started. Nothing where an unchanged tree state would not rule out a new protected file.
  std::optional<tree::Mark> start_;
  std::set<std::string> known_;
  std::vector<Diagnostic> diagnostics_;
};

class ClassGuards : public commands::Layer {
 public:
  ClassGuards(const workspace::Workspace& workspace, const settings::Settings& settings,
              tree::PathClasses& source)
      : workspace_(workspace), hides_git_(settings.git == settings::GitAccess::hidden), source_(source) {}

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    const policy::Permissions& permissions = command.allowance.permissions;
    const tree::Classes classes = TRY(source_.for_writing());
    std::vector<Diagnostic> diagnostics;
    if (command.cell->tier() == sandbox::Tier::full) {
      const auto crowded = TRY(add_guards(classes, permissions, command.launch));
      if (!crowded.empty()) diagnostics.push_back(crowded_diagnostic(crowded));
      if (const auto sealed = newly_sealed(classes); !sealed.empty())
        diagnostics.push_back(sealed_diagnostic(sealed));
    }
    return std::make_unique<NewFileReporter>(workspace_, source_, classes,
                                             permissions.contains(Permission::protected_path),
                                             std::move(diagnostics));
  }

  /// Git writes nothing here, so only what is hidden matters.
  Result<> prepare_git_job(sandbox::Launch& launch) override {
    const tree::Classes classes = TRY(source_.for_reading());
    TRY(add_guards(classes, {Permission::git_write, Permission::protected_path}, launch));
    return {};
  }

  void assess(commands::Assessment& assessment) override {
    if (assessment.tier != sandbox::Tier::full) {
      assessment.not_enforced.emplace_back(
          "Commands can read secret files, and write protected files and nested repositories.");
      if (hides_git_)
        assessment.not_enforced.emplace_back("Commands can read Git's data despite --git hidden.");
      return;
    }
    assessment.layers.emplace_back("path_classes");
    const auto classes = source_.for_writing();
    sandbox::Launch trial;
    const auto crowded = classes ? add_guards(*classes, {}, trial) : std::unexpected(classes.error());
    if (!crowded) assessment.problems.push_back(crowded.error().message);
    if (!crowded || crowded->empty()) return;
    const Diagnostic diagnostic = crowded_diagnostic(*crowded);
    assessment.problems.push_back(diagnostic.evidence + ". " + diagnostic.suggested_fix);
  }

 private:
  std::optional<GuardPlan::Kind> guard_for(tree::Class kind, const policy::Permissions& permissions) const {
    const auto read_only_without = [&](Permission permission) {
      return permissions.contains(permission) ? std::nullopt : std::optional(GuardPlan::Kind::read_only);
    };
    switch (kind) {
      case tree::Class::git_data:
        return hides_git_ ? GuardPlan::Kind::hidden : read_only_without(Permission::git_write);
      case tree::Class::git_program:
        return GuardPlan::Kind::read_only;
      case tree::Class::protected_file:
        return read_only_without(Permission::protected_path);
      case tree::Class::secret:
      case tree::Class::sealed:
        break;
    }
    return GuardPlan::Kind::hidden;
  }

  /// Gives the folders that had to be guarded whole.
  Result<std::vector<std::string>> add_guards(const tree::Classes& classes,
                                              const policy::Permissions& permissions,
                                              sandbox::Launch& launch) const {
    std::vector<std::string> tops{workspace_.path()};
    if (const auto git = workspace_.git(); git && !hides_git_) tops.push_back(git->common_dir);
    GuardPlan plan(std::move(tops));
    const auto add = [&](const std::vector<tree::Rule>& rules) {
      for (const tree::Rule& rule : rules) {
        if (const auto kind = guard_for(rule.kind, permissions)) plan.add(*kind, rule.place);
      }
    };
    add(classes.rules());
    if (!permissions.contains(Permission::secret_files)) add(classes.secret_rules());
    auto crowded = TRY(plan.thin_out());
    plan.append_to(launch.guards);
    return crowded;
  }

  /// The user's own folders that are sealed and were not before. Other users' were never readable.
  std::vector<std::string> newly_sealed(const tree::Classes& classes) {
    std::set<std::string> now;
    for (const auto& [kind, place] : classes.rules()) {
      struct stat status{};
      if (kind == tree::Class::sealed &&
          (::lstat(place.path.c_str(), &status) != 0 || status.st_uid == ::geteuid()))
        now.insert(place.path);
    }
    std::vector<std::string> fresh;
    const std::scoped_lock lock(mutex_);
    std::ranges::set_difference(now, sealed_, std::back_inserter(fresh));
    sealed_ = std::move(now);
    return fresh;
  }

  Diagnostic sealed_diagnostic(const std::vector<std::string>& paths) const {
    return {.code = "FOLDER_HIDDEN",
            .severity = "warning",
            .evidence = "Cordon cannot look for secrets in these, so commands cannot use them: " +
                        name_a_few(paths, workspace_.path()),
            .suggested_fix = "Ask the user to make them readable (chmod u+rx) or to remove them."};
  }

  Diagnostic crowded_diagnostic(const std::vector<std::string>& paths) const {
    return {.code = "FOLDER_GUARDED_WHOLE",
            .severity = "warning",
            .evidence =
                "These folders hold too many secret files, protected files or repositories to guard "
                "one by one, so they are hidden or read-only as a whole: " +
                name_a_few(paths, workspace_.path()),
            .suggested_fix =
                "Remove what does not belong there, with a command that asks for secret_files or "
                "protected_path, or ask the user to, or to start Cordon with --allow-secret."};
  }

  const workspace::Workspace& workspace_;
  bool hides_git_;
  tree::PathClasses& source_;
  std::mutex mutex_;
  std::set<std::string> sealed_;
};

}  // namespace

Result<std::unique_ptr<commands::Layer>> make_layer(const workspace::Workspace& workspace,
                                                    const settings::Settings& settings,
                                                    tree::PathClasses& classes) {
  return std::make_unique<ClassGuards>(workspace, settings, classes);
}

}  // namespace cordon::guards
