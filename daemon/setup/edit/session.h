// One run of `cordon install`, `uninstall` or `env`: the record and the user's files, read and changed under
// one lock. Nothing reaches the disk before commit(), which stores both together.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/encoding.h"
#include "setup/edit/file_transaction.h"
#include "setup/edit/record.h"
#include "workspace/root/workspace.h"

namespace cordon::setup {

struct Options {
  bool dry_run = false;
  /// Overwrite or delete what Cordon did not write, in the places that are its own.
  bool replace_edited = false;
};

/// A text file of the user's.
struct Document {
  std::string path;
  /// Nothing where there is no file.
  std::optional<std::string> bytes;
  Text text;

  /// Puts the file's name before an error about its text.
  template <class T>
  Result<T> about(Result<T> result) const {
    if (!result) result.error().message = fmt::format("{}, {}.", path, result.error().message);
    return result;
  }
};

struct SkillFile {
  std::string bytes;
  bool is_executable = false;
};
/// By their paths from the skill's folder.
using SkillFiles = std::map<std::string, SkillFile>;

class EditSession {
 public:
  static Result<EditSession> open(workspace::UserFolders user, Options options, std::string here);

  /// A path in Cordon's own folder.
  std::string own_path(std::string_view path) const;

  Result<Document> read(const std::string& path);
  /// Keeps the document's encoding, and gives its new trace.
  Result<Trace> write(const Document& document, std::string_view text, const std::optional<Trace>& trace,
                      mode_t mode);
  /// Leaves the document with `rest`, or deletes it.
  Result<> withdraw(const Document& document, std::string_view rest, bool deletes);
  /// Gives the document the bytes that Cordon found, if nobody has changed it since Cordon did.
  Result<bool> restore(Document& document, const Trace& trace);

  /// As commit() would leave it. Nothing where there is no file.
  Result<std::optional<history::FileState>> read_file(const std::string& path) { return files_->read(path); }
  Result<> write(const std::string& path, std::string bytes, mode_t mode);
  Result<> remove(const std::string& path);
  /// Copies a file into Cordon's own folder before the user's edits in it are replaced, and says where.
  Result<> back_up(const std::string& path);

  /// Changes the record and the files, all or none. The result leaves out Cordon's own files.
  Result<Committed> commit();

  workspace::UserFolders user;
  Options options;
  /// The workspace in which the command was run, if any.
  std::string here;
  Record record;
  std::vector<std::string> warnings;
  /// A cache of the skills that were read, by digest.
  std::map<std::string, SkillFiles> skills;

 private:
  bool is_own(std::string_view path) const;

  std::unique_ptr<FileTransaction> files_;
  std::string folder_;
  std::string stored_;
};

}  // namespace cordon::setup
