// Planning a change set in memory. Nothing here writes a file.

#pragma once

#include <expected>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "history/commit/change.h"
#include "history/commit/report.h"

namespace cordon::history {

/// The files as planning sees them. Planning does no I/O but through this.
class Tree {
 public:
  virtual ~Tree() = default;

  /// The normal form of a path, or why it may not be changed.
  virtual Result<std::string> admit(std::string_view text) const = 0;
  /// A missing file, a regular file, a symlink or a folder. Anything else is an error.
  virtual Result<Found> look(const std::string& path) const = 0;
  virtual Result<std::vector<std::string>> list(const std::string& folder) const = 0;

  /// For a path that is, or passes through, a symlink where only a file will do.
  virtual Error symlink_error(const std::string& path) const = 0;

  /// For a path that does not exist: a sentence, after a space, that names the closest one that does. May be
  /// empty.
  virtual std::string nearest_advice(const std::string& /*path*/) const { return ""; }
};

struct Plan {
  ChangeSet change_set;
  Report report;
};

/// Builds a plan: the caller opens files and changes them in memory, and finish() works out the net effect.
class PlanBuilder {
 public:
  struct File {
    std::string path;
    Found found;
    /// Empty where the file does not exist now.
    std::optional<FileState> now;
    /// The path that it had at first, if it moved here.
    std::string origin;
    /// How it differs from what it was at first, where that is known.
    std::optional<std::vector<Range>> ranges;
  };

  explicit PlanBuilder(const Tree& tree) : tree_(tree) {}

  /// Reads the file on first use. The pointer lasts as long as the builder. A symlink is refused.
  Result<File*> open(std::string_view path_text);

  /// The same for a caller that acts on a symlink itself.
  Result<File*> open_entry(std::string_view path_text);
  /// Counts bytes against `max_total_bytes`.
  Result<> reserve(size_t bytes);
  void warn(std::string warning) { plan_.report.warnings.push_back(std::move(warning)); }
  /// Has a folder removed if the changes leave it empty.
  void prune_if_empty(std::string folder) { folders_to_prune_.insert(std::move(folder)); }

  /// The builder must not be used afterwards.
  Result<Plan> finish();

 private:
  Result<File*> load(const std::string& path);
  Result<std::string> make_room_for(const File& file);
  Result<bool> is_vacated(const File& folder);
  std::string surviving_folder(std::string_view path) const;
  void report_files(const std::vector<File*>& changed);

  const Tree& tree_;
  std::map<std::string, File, std::less<>> files_;
  /// Those that the caller opened, in that order. The rest of `files_` are folders above or beside them.
  std::vector<File*> named_;
  std::set<const File*> is_named_;
  std::set<std::string> new_folders_;
  std::set<std::string> folders_to_prune_;
  size_t bytes_ = 0;
  Plan plan_;
};

}  // namespace cordon::history
