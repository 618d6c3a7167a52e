#include "history/commit/plan.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "history/commit/diff.h"

namespace cordon::history {
namespace {

bool existed(const PlanBuilder::File& file) {
  return file.found.is_file_or_link();
}

bool has_changed(const PlanBuilder::File& file) {
  return existed(file) ? file.now != file.found.file : file.now.has_value();
}

}  // namespace

Result<PlanBuilder::File*> PlanBuilder::open(std::string_view path_text) {
  File* file = TRY(open_entry(path_text));
  if (file->now && file->now->is_link) return std::unexpected(tree_.symlink_error(file->path));
  return file;
}

Result<PlanBuilder::File*> PlanBuilder::open_entry(std::string_view path_text) {
  const std::string path = TRY(tree_.admit(path_text));
  File* file = TRY(load(path));
  if (is_named_.insert(file).second) named_.push_back(file);
  return file;
}

Result<PlanBuilder::File*> PlanBuilder::load(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return &known->second;
  Found found = TRY(tree_.look(path));
  TRY(reserve(found.file.bytes.size()));
  File& file = files_[path] = {.path = path, .found = std::move(found)};
  if (existed(file)) {
    file.now = file.found.file;
    file.ranges.emplace();
  }
  return &file;
}

Result<> PlanBuilder::reserve(size_t bytes) {
  if (bytes_ + bytes > max_total_bytes) {
    return fail(Code::patch_failed, "The files of one patch may hold {} MiB together. Split it.",
                max_total_bytes / mib);
  }
  bytes_ += bytes;
  return {};
}

/// Whether a folder holds something, and all of it is to be removed.
Result<bool> PlanBuilder::is_vacated(const File& folder) {
  const std::vector<std::string> names = TRY(tree_.list(folder.path));
  for (const std::string& name : names) {
    const std::string path = join_path(folder.path, name);
    const auto inner = files_.lower_bound(path + "/");
    if (!files_.contains(path) && (inner == files_.end() || !is_within(inner->first, path))) return false;
    const File* entry = TRY(load(path));
    if (entry->now) return false;
    if (entry->found.kind == Found::Kind::folder && !TRY(is_vacated(*entry))) return false;
  }
  plan_.change_set.replaced_folders[folder.path] = folder.found.file.attributes.mode;
  return !names.empty();
}

/// Plans the folders that a new file needs, and gives the nearest that exists already.
Result<std::string> PlanBuilder::make_room_for(const File& file) {
  if (file.found.kind == Found::Kind::folder && !TRY(is_vacated(file))) {
    return fail(Code::is_directory, "{} is a folder. Give the file another name.", excerpt(file.path));
  }
  std::optional<std::string> nearest;
  for (std::string path(parent_path(file.path)); path != "."; path = std::string(parent_path(path))) {
    const File* above = TRY(load(path));
    if (above->now) {
      return fail(Code::not_a_directory, "Cannot create {}, because {} is a file.", excerpt(file.path),
                  excerpt(path));
    }
    if (above->found.kind != Found::Kind::folder) new_folders_.insert(path);
    if (above->found.kind == Found::Kind::folder && !nearest) nearest = path;
  }
  return nearest.value_or(".");
}

std::string PlanBuilder::surviving_folder(std::string_view path) const {
  std::string folder(parent_path(path));
  while (plan_.change_set.replaced_folders.contains(folder)) folder = std::string(parent_path(folder));
  return folder;
}

void PlanBuilder::report_files(const std::vector<File*>& changed) {
  const auto source_of = [&](const File& file) -> const File* {
    const auto source = files_.find(file.origin);
    return file.now && source != files_.end() && existed(source->second) && !source->second.now
               ? &source->second
               : nullptr;
  };
  std::set<const File*> moved;
  for (const File* file : changed) moved.insert(source_of(*file));

  for (File* file : changed) {
    if (moved.contains(file)) continue;
    const File* source = source_of(*file);
    FileReport report{.path = file->path};
    report.operation = !file->now          ? Operation::remove
                       : source != nullptr ? Operation::move
                       : existed(*file)    ? Operation::update
                                           : Operation::add;
    if (source != nullptr) report.old_path = source->path;
    if (file->now) report.sha256 = sha256_hex(file->now->bytes);
    if (!file->now || !file->ranges || report.old_path != file->origin) {
      file->ranges = diff_files((source != nullptr ? source : file)->found.file.bytes,
                                file->now ? std::string_view(file->now->bytes) : "");
    }
    record_ranges(std::move(*file->ranges), report);
    plan_.report.files.push_back(std::move(report));
  }
}

Result<Plan> PlanBuilder::finish() {
  std::vector<File*> changed;
  std::ranges::copy_if(named_, std::back_inserter(changed),
                       [](const File* file) { return has_changed(*file); });
  std::map<const File*, std::string> work_folders;
  for (const File* file : changed) {
    if (file->now && file->now->bytes.size() > max_file_bytes) {
      return fail(Code::patch_failed, "{} would be over the limit of {} MiB for a patched file.",
                  excerpt(file->path), max_file_bytes / mib);
    }
    if (!existed(*file)) work_folders[file] = TRY(make_room_for(*file));
    if (existed(*file) && file->now && file->found.links > 1) {
      warn(fmt::format("{} had other hard links, which keep the old contents.", visible(file->path)));
    }
  }
  report_files(changed);

  std::ranges::sort(changed, {}, [](const File* file) {
    return std::pair(file->now.has_value(), std::string_view(file->path));
  });
  ChangeSet& change_set = plan_.change_set;
  for (File* file : changed) {
    Change change{.path = file->path, .after = std::move(file->now)};
    change.work_folder = existed(*file) ? surviving_folder(file->path) : work_folders[file];
    if (existed(*file)) change.before = std::move(file->found.file);
    change_set.changes.push_back(std::move(change));
  }
  change_set.new_folders.assign(new_folders_.begin(), new_folders_.end());
  change_set.folders_to_prune.assign(folders_to_prune_.begin(), folders_to_prune_.end());
  for (const std::string& folder : folders_to_prune_) {
    const Result<Found> found = tree_.look(folder);
    if (found && found->kind == Found::Kind::folder)
      change_set.folder_modes[folder] = found->file.attributes.mode;
  }
  return std::move(plan_);
}

}  // namespace cordon::history
