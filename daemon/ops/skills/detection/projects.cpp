#include "ops/skills/detection/projects.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/formats/text.h"
#include "ops/skills/detection/source_text.h"
#include "ops/verify/selection.h"
#include "workspace/files/walker.h"

namespace cordon::detection {
namespace {

constexpr size_t max_source_bytes = 4 * mib;
constexpr size_t max_sources_of_call = 50'000;
constexpr size_t max_source_bytes_of_call = 512 * mib;

/// Other people's code, which says nothing of this project even where Git does not ignore it.
constexpr auto foreign_folders =
    std::to_array<std::string_view>({"node_modules", ".venv", ".worktrees", ".agents", ".claude", ".codex"});

}  // namespace

Result<std::vector<ProjectPart>> ProjectReader::parts_of(const std::string& scope, bool is_folder) {
  if (!is_folder) return std::vector<ProjectPart>{{project_of(std::string(parent_path(scope))), {scope}}};
  std::array<std::vector<std::string>, files::max_walk_threads> found;
  files::WalkPlan plan{.start = scope};
  plan.wants = [](const files::Entry& entry) {
    return std::ranges::count(foreign_folders, entry.name()) == 0;
  };
  plan.visit = [&](size_t thread, int /*folder*/, std::span<files::Entry> batch) {
    for (files::Entry& entry : batch) {
      if (entry.type == files::EntryType::file) found.at(thread).push_back(std::move(entry.key));
    }
  };
  std::atomic<bool> skipped_ignored = false;
  plan.on_ignored = [&](const files::Entry& /*entry*/) { skipped_ignored = true; };
  TRY(files::walk(place_.workspace, plan, notes_, place_.cancelled));
  if (skipped_ignored && std::ranges::all_of(found, [](const auto& some) { return some.empty(); })) {
    notes_.add(
        scope,
        fmt::format("Git ignores every file in \"{}\". Name an ignored folder as a scope to look into it.",
                    excerpt(scope)));
  }

  // The scope's own part comes first, even if it is empty.
  std::vector<ProjectPart> parts{{project_of(scope)}};
  std::map<std::string, std::vector<std::string>> owned;
  for (auto& some : found) {
    for (std::string& path : some)
      owned[project_of(std::string(parent_path(path)))].push_back(std::move(path));
  }
  for (auto& [project, paths] : owned) {
    std::ranges::sort(paths);
    (project == parts.front().project ? parts.front() : parts.emplace_back(project)).files = std::move(paths);
  }
  return parts;
}

Result<const std::vector<std::string>*> ProjectReader::files_of(const std::string& project) {
  if (!project_files_.contains(project)) {
    std::vector<ProjectPart> parts = TRY(parts_of(project, true));
    project_files_[project] = std::move(parts.front().files);
  }
  return &project_files_[project];
}

const std::string& ProjectReader::project_of(const std::string& path) {
  if (const auto known = projects_.find(path); known != projects_.end()) return known->second;
  const bool is_top = path == place_.checkout || path == "." ||
                      std::ranges::any_of(folder(path).manifests,
                                          [](const auto& manifest) { return manifest.second.marks_project; });
  if (!is_top) folders_.erase(path);
  return projects_[path] = is_top ? path : project_of(std::string(parent_path(path)));
}

const ProjectReader::Folder& ProjectReader::folder(const std::string& path) {
  const auto [place, is_new] = folders_.try_emplace(path);
  Folder& found = place->second;
  if (!is_new) return found;
  const auto names_in = [&](const std::string& folder) {
    const Fd opened = sandbox::open_beneath(place_.workspace.root().fd(), folder, O_PATH | O_DIRECTORY);
    return list_names(opened.get()).value_or(std::vector<std::string>());
  };
  std::vector<std::string> names = names_in(path);
  for (const std::string& name : names) found.paths.push_back(join_path(path, name));
  if (std::ranges::count(names, "requirements") > 0) {
    for (const std::string& name : names_in(join_path(path, "requirements")))
      names.push_back("requirements/" + name);
  }
  for (const std::string& name : names) {
    if (!is_manifest_name(name)) continue;
    const std::string file = join_path(path, name);
    const std::optional<std::string> text = read_text(file, true);
    const Manifest& manifest = found.manifests[file] = text ? parse_manifest(name, *text) : Manifest();
    if (!manifest.fault.empty())
      notes_.add(file,
                 fmt::format("The dependencies in {} are not known: {}.", excerpt(file), manifest.fault));
  }
  std::ranges::sort(found.paths);
  return found;
}

std::optional<std::string> ProjectReader::read_text(const std::string& path, bool must_be_text) {
  const auto bytes = verify::read_checked(place_, path, max_source_bytes);
  auto text = bytes ? formats::plain_text(*bytes) : std::unexpected(bytes.error());
  bytes_read_ += bytes ? bytes->size() : 0;
  if (text) return std::move(*text);
  if (must_be_text || (text.error().code != "SECRET_FILE" && text.error().code != "NOT_TEXT"))
    notes_.add(path, fmt::format("Skipped {}. {}", excerpt(path), text.error().message));
  return std::nullopt;
}

std::optional<std::string> ProjectReader::text_of(const std::string& path) {
  if (place_.cancelled.stop_requested()) return std::nullopt;
  if (++files_read_ <= max_sources_of_call && bytes_read_ <= max_source_bytes_of_call)
    return read_text(path, false);
  notes_.add("",
             "There was too much to read, so some imports and contents were not seen. Name narrower scopes.");
  return std::nullopt;
}

const std::vector<Mention>& ProjectReader::imports_of(const std::string& path) {
  const auto [place, is_new] = imports_.try_emplace(path);
  if (is_new) place->second = find_imports(path, text_of(path).value_or(""));
  return place->second;
}

}  // namespace cordon::detection
