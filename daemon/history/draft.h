#pragma once

#include <expected>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "history/change.h"
#include "history/report.h"

namespace cordon::history {

/// The workspace as planning sees it. Planning does no I/O but through this.
class Tree {
 public:
  virtual ~Tree() = default;

  /// The normal form of a path that a patch names, or why a patch may not touch it.
  virtual Result<std::string> admit(std::string_view text) const = 0;
  /// A missing file, a regular file or a folder. Anything else is an error.
  virtual Result<Found> look(const std::string& path) const = 0;
  virtual Result<std::vector<std::string>> list(const std::string& folder) const = 0;
};

struct Plan {
  Transaction transaction;
  Report report;
};

using Planned = std::expected<Plan, Refusal>;

/// The files that a patch touches, changed in memory.
class Draft {
 public:
  struct File {
    std::string path;
    Found found;
    /// Empty where the file does not exist now.
    std::optional<FileState> now;
    /// The path that it had before the patch, if it moved here.
    std::string origin;
    /// How it differs from what it was before the patch, where that is known.
    std::optional<std::vector<Range>> ranges;
  };

  explicit Draft(const Tree& tree) : tree_(tree) {}

  /// Reads the file on first use. The pointer lasts as long as the draft.
  Result<File*> open(std::string_view path_text);
  /// Counts bytes against the limit on one patch.
  Result<> reserve(size_t bytes);
  void warn(std::string warning) { plan_.report.warnings.push_back(std::move(warning)); }
  /// Has a folder removed if the patch leaves it empty.
  void tidy(std::string folder) { spare_folders_.insert(std::move(folder)); }

  /// The net effect on each file. Ends the draft.
  Result<Plan> finish();

 private:
  Result<File*> load(const std::string& path);
  Result<std::string> make_room_for(const File& file);
  Result<bool> is_vacated(const File& folder);
  std::string surviving_folder(std::string_view path) const;
  void report_files(const std::vector<File*>& changed);

  const Tree& tree_;
  std::map<std::string, File, std::less<>> files_;
  /// Those that the patch names, in its order.
  std::vector<File*> named_;
  std::set<const File*> is_named_;
  std::set<std::string> new_folders_;
  std::set<std::string> spare_folders_;
  size_t bytes_ = 0;
  Plan plan_;
};

}  // namespace cordon::history
