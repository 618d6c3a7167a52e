#include "setup/clients/desk.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/skills/scan.h"
#include "policy/path_classes.h"
#include "setup/clients/moves.h"
#include "workspace/files/project_context.h"

namespace cordon::setup {
namespace {

/// Asked before the patch is, so that one read-only destination can be left out of it.
Result<> check_writable(const std::string& path) {
  std::string folder(parent_path(path));
  while (!path_exists(folder)) folder = std::string(parent_path(folder));
  if (::access(folder.c_str(), W_OK) != 0) return fail_errno("cannot write {}", path);
  return {};
}

}  // namespace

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

Result<Desk> Desk::open(workspace::UserFolders user, Options options, std::string here) {
  Desk desk;
  // Not the state folder, which the serving daemon can write.
  desk.folder_ = TRY(resolve_links(user.config + "/cordon/environment"));
  desk.user = std::move(user);
  desk.options = options;
  desk.here = std::move(here);
  desk.files_ = TRY(history::Publication::begin(desk.folder_, options.dry_run));
  const std::string path = desk.own("record.json");
  if (const std::optional<history::FileState> file = TRY(desk.files_->read(path))) {
    auto record = read_record(file->bytes);
    if (!record) return fail(record.error().code, "{} {}", path, record.error().message);
    desk.record = std::move(*record);
  }
  desk.stored_ = stored_form(desk.record);
  follow_move(desk.record, desk.here);
  std::erase_if(desk.record.folders, [](const std::string& folder) { return !path_exists(folder); });
  return desk;
}

std::string Desk::own(std::string_view path) const {
  return join_path(folder_, path);
}

bool Desk::is_own(std::string_view path) const {
  return is_within(path, folder_);
}

Result<Document> Desk::read(const std::string& path) {
  Document document{path};
  std::optional<history::FileState> file = TRY(files_->read(path));
  if (!file) return document;
  document.text = TRY(document.about(decode_text(file->bytes)));
  document.bytes = std::move(file->bytes);
  return document;
}

Result<Trace> Desk::write(const Document& document, std::string_view text, const std::optional<Trace>& trace,
                          mode_t mode) {
  std::string bytes = TRY(document.about(encode_text(text, document.text.encoding)));
  Trace next = trace_on(trace, document.bytes, bytes);
  TRY(write(document.path, std::move(bytes), mode));
  return next;
}

Result<> Desk::withdraw(const Document& document, std::string_view rest, bool deletes) {
  if (deletes) return remove(document.path);
  TRY(write(document, rest, std::nullopt, 0666));
  return {};
}

Result<bool> Desk::restore(Document& document, const Trace& trace) {
  const std::optional<std::string> found = document.bytes ? trace_back(trace, *document.bytes) : std::nullopt;
  if (!found) return false;
  TRY(trace.created ? remove(document.path) : write(document.path, *found, 0666));
  document = TRY(read(document.path));
  return true;
}

Result<SkillFiles> Desk::read_folder(const std::string& folder) {
  SkillFiles found;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    const std::string path = at->path();
    if (skills::is_litter(base_name(path))) {
      at.disable_recursion_pending();
    } else if (at->symlink_status(error).type() != std::filesystem::file_type::directory) {
      if (std::optional<history::FileState> file = TRY(files_->read(path)))
        found[std::string(relative_to(path, folder))] = {std::move(file->bytes),
                                                         (file->attributes.mode & S_IXUSR) != 0};
    }
  }
  if (error && error.value() != ENOENT)
    return std::unexpected(system_error(error.value(), "cannot list " + folder));
  return found;
}

Result<> Desk::write(const std::string& path, std::string bytes, mode_t mode) {
  if (const auto old = files_->read(path); !is_own(path) && old && (!*old || (*old)->bytes != bytes))
    TRY(check_writable(path));
  for (std::string folder(parent_path(path)); !is_own(path) && !path_exists(folder);
       folder = std::string(parent_path(folder)))
    record.folders.insert(folder);
  return files_->write(path, std::move(bytes), mode);
}

Result<> Desk::keep(const std::string& path) {
  std::optional<history::FileState> file = TRY(files_->read(path));
  if (!file || options.dry_run) return {};
  const std::string kept = own(fmt::format("kept/{:.12}/{}", sha256_hex(file->bytes), base_name(path)));
  warnings.push_back(fmt::format("{} as it was is kept in {}.", path, kept));
  return write(kept, std::move(file->bytes), 0600);
}

Result<> Desk::remove(const std::string& path) {
  if (path_exists(path)) TRY(check_writable(path));
  for (std::string folder(parent_path(path)); is_own(folder) || record.folders.contains(folder);
       folder = std::string(parent_path(folder)))
    files_->prune_if_empty(folder);
  return files_->remove(path);
}

Result<history::Publication::Done> Desk::finish() {
  note_identities(record);
  if (std::string stored = stored_form(record); stored != stored_)
    TRY(write(own("record.json"), std::move(stored), 0600));
  history::Publication::Done done = TRY(files_->finish());
  std::erase_if(done.changes, [&](const history::Change& change) {
    return is_own(change.path) ||
           (is_within(change.path, user.state) && base_name(change.path) == files::guidance_file_name);
  });
  std::ranges::move(warnings, std::back_inserter(done.warnings));
  return done;
}

}  // namespace cordon::setup
