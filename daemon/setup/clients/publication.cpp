#include "setup/clients/publication.h"

#include <fcntl.h>

#include <algorithm>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::history {
namespace {

/// The steps name files from their root, which here is "/".
std::string with_slash(std::string_view message, std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/'));
  return replaced(message, fmt::format(" {}/", top), fmt::format(" /{}/", top));
}

}  // namespace

Result<std::unique_ptr<Publication>> Publication::begin(const std::string& folder, bool dry_run) {
  Fd root(::open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root) return fail_errno("cannot open /");
  auto publication = std::make_unique<Publication>(std::move(root), dry_run);
  if (dry_run && !path_exists(folder)) return publication;

  publication->lock_ = TRY(FileLock::on_file(folder + "/lock"));
  publication->committer_ = TRY(Committer::open(publication->root_.get(), folder));
  return publication;
}

Result<Found> Publication::look(const std::string& path) const {
  Result<Found> found = disk_.read(path);
  if (!found) {
    found.error().message = with_slash(found.error().message, path);
  } else if (found->kind == Found::Kind::symlink) {
    return fail(Code::symlink_escape, "/{} is, or passes through, a symlink.", excerpt(path));
  } else if (found->kind == Found::Kind::other) {
    return fail(Code::not_a_file, "/{} is a FIFO, a socket or a device, not a regular file.", excerpt(path));
  }
  return found;
}

Result<std::optional<FileState>> Publication::read(const std::string& path) {
  const PlanBuilder::File* file = TRY(builder_.open(path));
  if (file->found.kind == Found::Kind::folder && !file->now)
    return fail(Code::is_directory, "{} is a folder, where a file belongs.", excerpt(path));
  return file->now;
}

Result<> Publication::write(const std::string& path, std::string bytes, mode_t mode) {
  PlanBuilder::File* file = TRY(builder_.open(path));
  TRY(builder_.reserve(bytes.size()));
  if (!file->now) file->now = FileState{.attributes = {.mode = mode}};
  file->now->bytes = std::move(bytes);
  file->now->attributes.mode |= mode & S_IXUSR;
  if ((mode & S_IROTH) == 0) private_files_.push_back(file->path);
  return {};
}

Result<> Publication::remove(const std::string& path) {
  TRY(builder_.open(path))->now.reset();
  return {};
}

Result<Publication::Done> Publication::finish() {
  Plan plan = TRY(builder_.finish());
  Record record{.summary = {.report = std::move(plan.report)}, .change_set = std::move(plan.change_set)};
  ChangeSet& change_set = record.change_set;
  Done done;
  if (committer_) done.warnings = committer_->recovery_notes();
  std::ranges::copy(record.summary.report.warnings, std::back_inserter(done.warnings));
  if (!dry_run_ && committer_ && !change_set.changes.empty()) {
    for (const std::string& folder : change_set.new_folders) {
      if (std::ranges::any_of(private_files_,
                              [&](const std::string& file) { return is_within(file, folder); }))
        change_set.folder_modes[folder] = 0700;
    }
    // The journal is only for recovery, so it keeps no record but the last.
    auto warnings = committer_->commit(record, {.bytes = 0});
    if (!warnings) {
      for (const Change& change : change_set.changes)
        warnings.error().message = with_slash(warnings.error().message, change.path);
      return std::unexpected(std::move(warnings.error()));
    }
    std::ranges::move(*warnings, std::back_inserter(done.warnings));
  }
  done.changes = std::move(change_set.changes);
  for (Change& change : done.changes) change.path.insert(0, "/");
  return done;
}

}  // namespace cordon::history
