#include "setup/edit/session.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"
#include "workspace/files/project_context.h"
#include "workspace/tree/provenance.h"

namespace cordon::setup {
namespace {

/// Checked before the commit, so that one read-only destination can be left out and need not fail it.
Result<> check_writable(const std::string& path) {
  std::string folder(parent_path(path));
  while (!path_exists(folder)) folder = std::string(parent_path(folder));
  if (::access(folder.c_str(), W_OK) != 0) return fail_errno("cannot write {}", path);
  return {};
}

}  // namespace

Result<EditSession> EditSession::open(workspace::UserFolders user, Options options, std::string here) {
  EditSession session;
  // Not the state folder, which the serving daemon can write.
  session.folder_ = TRY(resolve_links(user.config + "/cordon/environment"));
  session.user = std::move(user);
  session.options = options;
  session.here = std::move(here);
  // A dry run does not create the folder.
  FileLock lock;
  if (!options.dry_run || path_exists(session.folder_))
    lock = TRY(FileLock::on_file(session.own_path("lock"), {.timeout = no_deadline}));
  session.files_ = TRY(FileTransaction::begin(session.folder_, std::move(lock), options.dry_run));
  const std::string path = session.own_path("record.json");
  if (const std::optional<history::FileState> file = TRY(session.files_->read(path))) {
    auto record = read_record(file->bytes);
    if (!record) return fail(record.error().code, "{} {}", path, record.error().message);
    session.record = std::move(*record);
  }
  session.stored_ = stored_form(session.record);
  follow_move(session.record, session.here);
  std::erase_if(session.record.folders, [](const std::string& folder) { return !path_exists(folder); });
  return session;
}

std::string EditSession::own_path(std::string_view path) const {
  return join_path(folder_, path);
}

bool EditSession::is_own(std::string_view path) const {
  return is_within(path, folder_);
}

Result<Document> EditSession::read(const std::string& path) {
  Document document{path};
  std::optional<history::FileState> file = TRY(files_->read(path));
  if (!file) return document;
  document.text = TRY(document.about(decode_text(file->bytes)));
  document.bytes = std::move(file->bytes);
  return document;
}

Result<Trace> EditSession::write(const Document& document, std::string_view text,
                                 const std::optional<Trace>& trace, mode_t mode) {
  const auto stray = first_non_utf8_line(document.text.utf8);
  const auto bytes_past_ascii = [](std::string_view in) {
    return std::ranges::count_if(in, [](char byte) { return (byte & 0x80) != 0; });
  };
  if (stray && bytes_past_ascii(text) > bytes_past_ascii(document.text.utf8)) {
    return document.about(Result<Trace>(fail(
        Code::unsupported_encoding,
        "line {} is not UTF-8, and adding UTF-8 would mix two encodings; save the file as UTF-8", *stray)));
  }
  std::string bytes = TRY(document.about(encode_text(text, document.text.encoding)));
  Trace next = trace_on(trace, document.bytes, bytes);
  TRY(write(document.path, std::move(bytes), mode));
  return next;
}

Result<> EditSession::withdraw(const Document& document, std::string_view rest, bool deletes) {
  if (deletes) return remove(document.path);
  TRY(write(document, rest, std::nullopt, 0666));
  return {};
}

Result<bool> EditSession::restore(Document& document, const Trace& trace) {
  const std::optional<std::string> found = document.bytes ? trace_back(trace, *document.bytes) : std::nullopt;
  if (!found) return false;
  TRY(trace.created ? remove(document.path) : write(document.path, *found, 0666));
  document = TRY(read(document.path));
  return true;
}

Result<> EditSession::write(const std::string& path, std::string bytes, mode_t mode) {
  if (const auto old = files_->read(path); !is_own(path) && old && (!*old || (*old)->bytes != bytes))
    TRY(check_writable(path));
  for (std::string folder(parent_path(path)); !is_own(path) && !path_exists(folder);
       folder = std::string(parent_path(folder)))
    record.folders.insert(folder);
  return files_->write(path, std::move(bytes), mode);
}

Result<> EditSession::back_up(const std::string& path) {
  std::optional<history::FileState> file = TRY(files_->read(path));
  if (!file || options.dry_run) return {};
  const std::string kept = own_path(fmt::format("kept/{:.12}/{}", sha256_hex(file->bytes), base_name(path)));
  warnings.push_back(fmt::format("{} as it was is kept in {}.", path, kept));
  return write(kept, std::move(file->bytes), 0600);
}

Result<> EditSession::remove(const std::string& path) {
  if (path_exists(path)) TRY(check_writable(path));
  for (std::string folder(parent_path(path)); is_own(folder) || record.folders.contains(folder);
       folder = std::string(parent_path(folder)))
    files_->prune_if_empty(folder);
  return files_->remove(path);
}

Result<Committed> EditSession::commit() {
  note_identities(record);
  if (std::string stored = stored_form(record); stored != stored_)
    TRY(write(own_path("record.json"), std::move(stored), 0600));
  // A running command's guards would hold a client's new configuration, not knowing who wrote it.
  const tree::Provenance provenance(user);
  Committed done = TRY(files_->commit([&](const std::string& path, std::string_view bytes) {
    if (policy::is_protected_file(path.substr(1)) && path_exists(provenance.folder()))
      std::ignore = provenance.note(tree::Provenance::Fact::approved, path, bytes);
  }));
  std::erase_if(done.changes, [&](const history::Change& change) {
    return is_own(change.path) ||
           (is_within(change.path, user.state) && base_name(change.path) == files::guidance_file_name);
  });
  std::ranges::move(warnings, std::back_inserter(done.warnings));
  return done;
}

}  // namespace cordon::setup
