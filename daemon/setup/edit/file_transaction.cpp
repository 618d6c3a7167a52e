#include "setup/edit/file_transaction.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"

namespace cordon::setup {
namespace {

using File = history::PlanBuilder::File;

/// The history names files relative to its root, which here is "/". This makes `path` absolute in a message.
std::string with_slash(std::string_view message, std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/'));
  return replaced(message, fmt::format(" {}/", top), fmt::format(" /{}/", top));
}

}  // namespace

FileTransaction::FileTransaction(Fd root, std::string folder, FileLock lock, bool dry_run)
    : root_(std::move(root)),
      disk_(root_.get()),
      builder_(*this),
      folder_(std::move(folder)),
      lock_(std::move(lock)),
      dry_run_(dry_run) {
  for (std::string path = folder_; path.size() > 1 && !path_exists(path);
       path = std::string(parent_path(path)))
    missing_folders_.push_back(path);
}

Result<std::unique_ptr<FileTransaction>> FileTransaction::begin(std::string folder, FileLock lock,
                                                                bool dry_run) {
  if (!lock && !dry_run) return fail(Code::internal_error, "The journal in {} is not locked.", folder);
  Fd root(::open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root) return fail_errno("cannot open /");
  const bool recovers =
      lock && (dry_run ? history::Journal::may_have_unfinished(folder) : history::Journal::exists(folder));
  auto files =
      std::make_unique<FileTransaction>(std::move(root), std::move(folder), std::move(lock), dry_run);
  if (recovers) {
    const auto committer = TRY(history::Committer::open(files->disk_, files->folder_));
    files->recovery_notes_ = committer.recovery_notes();
    files->erase_journal(committer.journal());
  }
  return files;
}

/// Callers give absolute paths. Those of a change set that is being undone start from "/" already.
Result<std::string> FileTransaction::admit(std::string_view text) const {
  return std::string(text.starts_with('/') ? text.substr(1) : text);
}

Result<history::Found> FileTransaction::look(const std::string& path) const {
  Result<history::Found> found = disk_.read(path);
  if (!found) {
    found.error().message = with_slash(found.error().message, path);
  } else if (found->kind == history::Found::Kind::symlink ||
             found->kind == history::Found::Kind::behind_symlink) {
    if (links_.contains("/" + path)) return history::Found();
    return std::unexpected(symlink_error(path));
  } else if (found->kind == history::Found::Kind::other) {
    return fail(Code::not_a_file, "/{} is a FIFO, a socket or a device, not a regular file.", excerpt(path));
  }
  return found;
}

Error FileTransaction::symlink_error(const std::string& path) const {
  return {Code::symlink_escape, fmt::format("/{} is, or passes through, a symlink.", excerpt(path))};
}

Result<File*> FileTransaction::open_file(const std::string& path) {
  File* file = TRY(builder_.open(path));
  if (file->found.kind == history::Found::Kind::folder && !file->now)
    return fail(Code::is_directory, "{} is a folder, where a file belongs.", excerpt(path));
  return file;
}

Result<std::optional<history::FileState>> FileTransaction::read(const std::string& path) {
  return TRY(open_file(path))->now;
}

Result<> FileTransaction::write(const std::string& path, std::string bytes, mode_t mode) {
  File* file = TRY(builder_.open(path));
  TRY(builder_.reserve(bytes.size()));
  if (!file->now) file->now = history::FileState{.attributes = {.mode = mode}};
  file->now->bytes = std::move(bytes);
  file->now->attributes.mode |= mode & S_IXUSR;
  if ((mode & S_IROTH) == 0) private_files_.push_back(file->path);
  return {};
}

Result<> FileTransaction::remove(const std::string& path) {
  TRY(builder_.open(path))->now.reset();
  return {};
}

Result<File*> FileTransaction::open_own(const std::string& path) {
  const std::string real = join_path(TRY(resolve_links(std::string(parent_path(path)))), base_name(path));
  std::error_code no_link;
  if (std::string target = std::filesystem::read_symlink(real, no_link); !no_link)
    links_[real] = std::move(target);
  return open_file(real);
}

Result<bool> FileTransaction::replace_own(const std::string& path, std::string bytes, mode_t mode) {
  if (const auto old = read_file_at(AT_FDCWD, path, history::max_file_bytes); old && *old == bytes)
    return false;
  File* file = TRY(open_own(path));
  TRY(builder_.reserve(bytes.size()));
  file->now = history::FileState{std::move(bytes),
                                 {.mode = mode, .is_new = false, .owner = ::geteuid(), .group = ::getegid()}};
  private_files_.push_back(file->path);
  return true;
}

Result<bool> FileTransaction::remove_own(const std::string& path) {
  File* file = TRY(open_own(path));
  const bool exists = file->now || links_.contains("/" + file->path);
  file->now.reset();
  return exists;
}

Result<> FileTransaction::remove_links() const {
  for (const auto& [path, target] : links_) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot remove {}", path);
  }
  return {};
}

void FileTransaction::restore_links() const {
  for (const auto& [path, target] : links_) {
    if (::symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST)
      log::warning("cannot put back the symlink {} to {}", visible(path), visible(target));
  }
}

void FileTransaction::erase_journal(const history::Journal& journal) const {
  if (const Result<> erased = journal.erase(); !erased) log::warning("{}", erased.error().message);
  // These were made for the journal. One that has come to hold something else stays.
  for (const std::string& folder : missing_folders_) ::rmdir(folder.c_str());
}

Result<std::vector<std::string>> FileTransaction::write_through_journal(history::Record& record) const {
  if (record.change_set.changes.empty()) return {};
  const auto committer = TRY(history::Committer::open(disk_, folder_));
  auto warnings = committer.commit(record);
  erase_journal(committer.journal());
  if (!warnings) {
    for (const history::Change& change : record.change_set.changes)
      warnings.error().message = with_slash(warnings.error().message, change.path);
  }
  return warnings;
}

Result<Committed> FileTransaction::commit(const Announce& announce) {
  history::Plan plan = TRY(builder_.finish());
  history::Record record{.summary = {.report = std::move(plan.report)},
                         .change_set = std::move(plan.change_set)};
  for (const std::string& folder : record.change_set.new_folders) {
    if (std::ranges::any_of(private_files_, [&](const std::string& file) { return is_within(file, folder); }))
      record.change_set.folder_modes[folder] = 0700;
  }
  Committed done{.changes = record.change_set.changes, .warnings = std::move(recovery_notes_)};
  for (history::Change& change : done.changes) change.path.insert(0, "/");
  std::ranges::copy(record.summary.report.warnings, std::back_inserter(done.warnings));
  if (dry_run_) return done;

  for (const history::Change& change : done.changes) {
    if (announce && change.after) announce(change.path, change.after->bytes);
  }
  const Result<> removed = remove_links();
  auto warnings = removed ? write_through_journal(record) : std::unexpected(removed.error());
  if (!warnings) {
    restore_links();
    return std::unexpected(std::move(warnings.error()));
  }
  std::ranges::move(*warnings, std::back_inserter(done.warnings));
  committed_ = std::move(record);
  return done;
}

Result<> FileTransaction::take_back() {
  if (!committed_) return {};
  history::PlanBuilder builder(*this);
  for (const history::Change& change : committed_->change_set.changes) {
    File* file = TRY(builder.open(change.path));
    if (file->now.has_value() != change.after.has_value() ||
        (file->now && file->now->bytes != change.after->bytes))
      return fail(Code::patch_conflict, "/{} has changed meanwhile, so nothing was taken back.",
                  excerpt(change.path));
    file->now = change.before;
  }
  for (const std::string& folder : committed_->change_set.new_folders) builder.prune_if_empty(folder);
  history::Record record;
  record.change_set = TRY(builder.finish()).change_set;
  TRY(write_through_journal(record));
  restore_links();
  committed_.reset();
  return {};
}

Result<std::string> resolve_links(const std::string& path) {
  constexpr int max_links = 40;
  std::string whole = path;
  for (int links = 0; links < max_links; ++links) {
    std::string known = whole;
    std::error_code error;
    while (known != "/" && !std::filesystem::exists(std::filesystem::symlink_status(known, error)))
      known = std::string(parent_path(known));
    const std::string rest = whole.substr(known.size());
    if (const auto real = real_path(known)) return normalize_path(*real + "/" + rest);
    // It is a symlink to something that does not exist yet.
    const std::string target = std::filesystem::read_symlink(known, error);
    if (error) return std::unexpected(system_error(error.value(), "cannot follow " + known));
    whole = (target.starts_with('/') ? target : join_path(parent_path(known), target)) + rest;
  }
  return fail(Code::symlink_escape, "{} leads into a symlink loop.", path);
}

Result<std::string> resolve_links_in(const std::string& workspace, std::string_view relative) {
  const std::string spelled = join_path(workspace, relative);
  std::string path = TRY(resolve_links(spelled));
  if (path == spelled) return path;
  if (path != workspace && is_within(path, workspace)) {
    const std::string_view inside = relative_to(path, workspace);
    const bool is_guarded = std::ranges::any_of(path_components(inside), policy::is_dot_git) ||
                            policy::secrecy_of(inside) != policy::Secrecy::none ||
                            policy::holds_secret_files(inside) ||
                            (policy::is_protected_file(inside) && !policy::is_protected_file(relative));
    if (!is_guarded) return path;
  }
  return fail(Code::symlink_escape, "{} is left alone, because a symlink leads from it to {}.", spelled,
              path);
}

}  // namespace cordon::setup
