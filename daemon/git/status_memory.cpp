#include "git/status_memory.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <set>

#include "base/log.h"
#include "base/path.h"
#include "policy/path_classes.h"
#include "workspace/files/walker.h"
#include "workspace/git_data/config.h"
#include "workspace/tree/walk.h"

namespace cordon::git {

struct StatusMemory::Baseline {
  struct Name {
    std::string name;
    tree::Type type = tree::Type::file;
    /// Nothing for a folder, and for what Git ignores.
    std::optional<tree::Stamp> stamp;
  };
  struct Folder {
    std::string path;
    tree::Stamp stamp;
    /// Sorted.
    std::vector<Name> names;
  };

  const workspace::Workspace* workspace = nullptr;
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
  /// For the whole work tree.
  std::chrono::nanoseconds git_took{0};
  git_data::GitSettings settings;
  /// The index and the other files outside the work tree that decide a status.
  std::map<std::string, tree::Stamp> inputs;
  std::string head;
  /// What was not clean, or cannot be vouched for by a stamp.
  std::set<std::string> suspects;
  std::vector<Folder> folders;
  size_t file_count = 0;
};

namespace {

using Baseline = StatusMemory::Baseline;

/// Such a file has a say in the status of everything in its folder.
bool holds_rules(std::string_view name) {
  return name == ".gitignore" || name == ".gitattributes" || name == ".gitmodules";
}

std::string suspect_for(const std::string& folder, std::string_view name) {
  return holds_rules(name) ? folder : join_path(folder, name);
}

/// Other repositories have their own HEAD and index, and git sees a secret file as the sandbox shows it.
void add_standing_suspects(const Repository& repository, std::set<std::string>& suspects) {
  for (const tree::Entry& entry : *repository.classes().snapshot().entries) {
    if (entry.path.contains('/') && policy::is_dot_git(base_name(entry.path)))
      suspects.emplace(parent_path(entry.path));
  }
  for (std::string& path : repository.classes().possible_secrets()) suspects.insert(std::move(path));
}

void add_listed(const std::vector<std::string>& listed, Baseline& baseline) {
  // A nested repository is listed with a final slash.
  for (const std::string& path : listed) baseline.suspects.insert(normalize_path(path));
}

/// Git tries each path of a pathspec on each file.
bool is_worth_narrowing(size_t paths, size_t files, std::chrono::nanoseconds git_took) {
  constexpr size_t max_paths = 2000;
  constexpr std::chrono::nanoseconds for_each_pair{25};
  return paths <= max_paths && for_each_pair * static_cast<int64_t>(paths * files) < git_took / 2;
}

bool inputs_are_unchanged(const Baseline& baseline) {
  return std::ranges::all_of(baseline.inputs, [](const auto& input) {
    return tree::Stamp::through_links(input.first) == input.second;
  });
}

/// Takes the stamps after git has run. Whatever has changed since git began is a suspect.
Result<> survey(Baseline& baseline, const std::stop_token& stop) {
  const workspace::Workspace& workspace = *baseline.workspace;
  const tree::Coverage coverage{.skips_ignored = true, .names_ignored = true, .tick = {}};
  files::Notes notes;
  tree::Walk walk(workspace, coverage, nullptr, notes);
  walk.add_top();
  std::vector<tree::Entry> entries = TRY(walk.run(stop));
  // Git may see files where the walk could not.
  if (!notes.summary().empty()) return fail(Code::git_error, "{}", notes.summary().front());
  std::ranges::sort(entries, {}, &tree::Entry::path);

  const auto stamp_at = [&](const std::string& path) {
    return tree::Stamp::at(join_path(workspace.path(), path));
  };
  const auto is_recent = [&](const tree::Stamp& stamp) {
    const auto age =
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - baseline.began);
    return stamp == tree::Stamp() || tree::is_in_current_tick(stamp, age + tree::usual_tick);
  };
  std::map<std::string, Baseline::Folder> folders{{".", {}}};
  for (const tree::Entry& entry : entries) {
    const std::string parent(parent_path(entry.path));
    Baseline::Name name{std::string(base_name(entry.path)), entry.type, std::nullopt};
    if (entry.type == tree::Type::folder) {
      if (!entry.is_ignored) folders.try_emplace(entry.path);
    } else if (!entry.is_ignored || holds_rules(name.name)) {
      name.stamp = entry.is_ignored ? stamp_at(entry.path) : entry.stamp;
      if (is_recent(*name.stamp)) baseline.suspects.insert(suspect_for(parent, name.name));
    }
    folders[parent].names.push_back(std::move(name));
  }
  for (auto& [path, folder] : folders) {
    folder.path = path;
    folder.stamp = stamp_at(path);
    if (is_recent(folder.stamp)) baseline.suspects.insert(path);
    baseline.folders.push_back(std::move(folder));
  }
  baseline.file_count = entries.size();
  return {};
}

/// Adds the paths in one folder that are not as they were.
void add_changes(const workspace::Workspace& workspace, const Baseline::Folder& folder,
                 std::vector<std::string>& changed) {
  // Opening it for reading costs several times as much, and is seldom needed.
  const Fd opened = sandbox::open_beneath(workspace.root().fd(), folder.path, O_PATH | O_DIRECTORY);
  struct stat status{};
  if (!opened || ::fstat(opened.get(), &status) != 0 || status.st_dev != folder.stamp.device ||
      status.st_ino != folder.stamp.inode)
    return changed.push_back(folder.path);

  if (tree::Stamp::of(status) != folder.stamp) {
    const Fd readable = sandbox::open_beneath(opened.get(), ".", O_RDONLY | O_DIRECTORY);
    const auto listed = tree::list_entries(readable.get());
    if (!listed) return changed.push_back(folder.path);
    std::map<std::string_view, tree::Type> now;
    for (const tree::Entry& entry : *listed) {
      if (!policy::is_dot_git(entry.path)) now.emplace(entry.path, entry.type);
    }
    for (const Baseline::Name& was : folder.names) {
      const auto found = now.extract(was.name);
      if (!found || found.mapped() != was.type) changed.push_back(suspect_for(folder.path, was.name));
    }
    for (const auto& [name, type] : now) changed.push_back(suspect_for(folder.path, name));
  }
  for (const Baseline::Name& was : folder.names) {
    if (was.stamp && (::fstatat(opened.get(), was.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
                      tree::Stamp::of(status) != was.stamp))
      changed.push_back(suspect_for(folder.path, was.name));
  }
}

void add_all_changes(const Baseline& baseline, std::set<std::string>& suspects) {
  constexpr size_t least_files_for_a_thread = 500;
  std::vector<std::vector<std::string>> changed(files::max_walk_threads);
  std::atomic<size_t> next = 0;
  run_on_threads(std::min(changed.size(), baseline.file_count / least_files_for_a_thread),
                 [&](size_t thread) {
                   for (size_t at = next++; at < baseline.folders.size(); at = next++)
                     add_changes(*baseline.workspace, baseline.folders[at], changed[thread]);
                 });
  for (const std::vector<std::string>& paths : changed) suspects.insert(paths.begin(), paths.end());
}

git_data::GitSettings settings_of(const Repository& repository) {
  return git_data::read_included_config(repository.layout(), repository.workspace().user().home);
}

}  // namespace

std::shared_ptr<Baseline> StatusMemory::begin(const Repository& repository) {
  const workspace::Workspace& workspace = repository.workspace();
  const git_data::GitLayout& git = repository.layout();
  if (git.top != workspace.path() || !tree::reports_every_change(workspace.root().fd())) return nullptr;
  auto baseline = std::make_shared<Baseline>();
  baseline->workspace = &workspace;
  baseline->settings = settings_of(repository);
  if (git_data::find_flag(baseline->settings, "core.ignorecase").value_or(false) ||
      git_data::find_setting(baseline->settings, "core.attributesfile"))
    return nullptr;

  files::Notes unheard;
  std::vector<std::string> inputs = files::Repository(workspace, git, unheard).rule_files();
  inputs.insert(inputs.end(), {git.git_dir + "/info/sparse-checkout", git.common_dir + "/info/attributes",
                               git.common_dir + "/refs/replace"});
  for (std::string& path : inputs) {
    const tree::Stamp stamp = tree::Stamp::through_links(path);
    if (tree::is_in_current_tick(stamp, tree::usual_tick)) return nullptr;
    baseline->inputs.emplace(std::move(path), stamp);
  }
  add_standing_suspects(repository, baseline->suspects);
  return baseline;
}

void StatusMemory::remember(std::shared_ptr<Baseline> baseline, std::string head,
                            const std::vector<std::string>& listed) {
  baseline->git_took = std::chrono::steady_clock::now() - baseline->began;
  baseline->head = std::move(head);
  add_listed(listed, *baseline);
  const std::scoped_lock lock(mutex_);
  baseline_.reset();
  survey_soon(std::move(baseline));
}

void StatusMemory::acquit(const Suspects& suspects, const std::vector<std::string>& listed) {
  Baseline& successor = *suspects.successor;
  add_listed(listed, successor);
  if (std::ranges::all_of(suspects.paths,
                          [&](const std::string& path) { return successor.suspects.contains(path); }))
    return;
  const std::scoped_lock lock(mutex_);
  survey_soon(suspects.successor);
}

void StatusMemory::survey_soon(std::shared_ptr<Baseline> baseline) {
  if (!is_worth_narrowing(baseline->suspects.size(), file_count_, baseline->git_took)) return;
  surveyor_.drop_waiting();
  surveyor_.post([this, fresh = std::move(baseline)] {
    try {
      if (!survey(*fresh, ending_.get_token())) return;
      const std::scoped_lock publishing(mutex_);
      file_count_ = fresh->file_count;
      baseline_ = fresh;
    } catch (const std::exception& fault) {
      log::warning("the work tree was not surveyed: {}", fault.what());
    }
  });
}

std::optional<StatusMemory::Suspects> StatusMemory::suspects(const Repository& repository) {
  Suspects found;
  {
    const std::scoped_lock lock(mutex_);
    found.baseline = baseline_;
  }
  if (!found.baseline) return std::nullopt;
  const Baseline& baseline = *found.baseline;
  if (baseline.suspects.contains(".") || !inputs_are_unchanged(baseline) ||
      settings_of(repository) != baseline.settings)
    return std::nullopt;

  found.successor = std::make_shared<Baseline>(Baseline{.workspace = baseline.workspace,
                                                        .git_took = baseline.git_took,
                                                        .settings = baseline.settings,
                                                        .inputs = baseline.inputs,
                                                        .head = baseline.head});
  add_standing_suspects(repository, found.successor->suspects);
  std::set<std::string> all = baseline.suspects;
  all.insert(found.successor->suspects.begin(), found.successor->suspects.end());
  add_all_changes(baseline, all);
  if (all.contains(".")) return std::nullopt;
  size_t bytes = 0;
  for (const std::string& path : all) {
    std::string_view above = parent_path(path);
    while (above != "." && !all.contains(std::string(above))) above = parent_path(above);
    if (above == ".") bytes += found.paths.emplace_back(path).size();
  }
  constexpr size_t max_argument_bytes = 64 * kib;
  if (bytes > max_argument_bytes ||
      !is_worth_narrowing(found.paths.size(), baseline.file_count, baseline.git_took))
    return std::nullopt;
  return found;
}

bool StatusMemory::Suspects::held_for(const std::string& head) const {
  return head == baseline->head && inputs_are_unchanged(*baseline);
}

}  // namespace cordon::git
