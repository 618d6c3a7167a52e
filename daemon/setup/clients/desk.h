#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/encoding.h"
#include "setup/clients/publication.h"
#include "setup/clients/record.h"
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

/// The record and the user's files, under one lock. Nothing reaches the disk before finish().
class Desk {
 public:
  static Result<Desk> open(workspace::UserFolders user, Options options, std::string here);

  /// A path in Cordon's own folder.
  std::string own(std::string_view path) const;

  Result<Document> read(const std::string& path);
  /// Keeps the document's encoding, and gives its new trace.
  Result<Trace> write(const Document& document, std::string_view text, const std::optional<Trace>& trace,
                      mode_t mode);
  /// Leaves the document with `rest`, or deletes it.
  Result<> withdraw(const Document& document, std::string_view rest, bool deletes);
  /// Gives the document the bytes that Cordon found, if nobody has changed it since Cordon did.
  Result<bool> restore(Document& document, const Trace& trace);

  /// The files below a folder, but for what running a skill's scripts leaves there. Empty if it is missing.
  Result<SkillFiles> read_folder(const std::string& folder);
  Result<> write(const std::string& path, std::string bytes, mode_t mode);
  Result<> remove(const std::string& path);
  /// Saves a file that is about to lose what Cordon cannot make again, and tells the user where.
  Result<> keep(const std::string& path);

  /// Stores the record with the rest. The changes are those to the user's files.
  Result<history::Publication::Done> finish();

  workspace::UserFolders user;
  Options options;
  /// The workspace in which the command was run, if any.
  std::string here;
  Record record;
  std::vector<std::string> warnings;
  /// The skills that were read, by digest.
  std::map<std::string, SkillFiles> skills;

 private:
  bool is_own(std::string_view path) const;

  std::unique_ptr<history::Publication> files_;
  std::string folder_;
  std::string stored_;
};

/// Where a path leads, whether or not anything is there.
Result<std::string> resolve_links(const std::string& path);

/// The same for a path in a workspace, where an agent may have put any symlink. One that leads out of it,
/// into Git's data, or to a secret or protected file is `symlink_escape`.
Result<std::string> resolve_links_in(const std::string& workspace, std::string_view relative);

}  // namespace cordon::setup
