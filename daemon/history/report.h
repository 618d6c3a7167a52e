#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "history/lines.h"
#include "history/refusal.h"

namespace cordon::history {

enum class Operation { add, update, remove, move };

/// "add", "update", "delete" or "move".
std::string_view operation_name(Operation operation);

struct FileReport {
  Operation operation = Operation::update;
  std::string path;
  /// For a move.
  std::string old_path;
  /// Of the new contents. Empty for a deleted file.
  std::string sha256;
  /// Past a hundred, the last one covers all the rest.
  std::vector<Range> ranges;
  size_t additions = 0;
  size_t removals = 0;
};

/// What a patch did, or in a dry run would do.
struct Report {
  /// Its name in the history. Empty for a dry run, and for a patch that changes nothing.
  std::string id;
  /// The patch that this one takes back, if any. Several are separated by commas.
  std::string undoes;
  bool dry_run = false;
  std::vector<FileReport> files;
  std::vector<std::string> warnings;

  size_t additions() const;
  size_t removals() const;
};

using Applied = std::expected<Report, Refusal>;

/// Such as "M src/app.py" or "R old.py -> new.py". Safe for a terminal.
std::string file_label(const FileReport& file);

/// The report without its warnings. It ends with "(+A -R)".
std::string report_text(const Report& report);

/// All that `apply_patch` tells a model as text, for a report or a refusal. Safe for a terminal.
std::string render(const Applied& applied);

}  // namespace cordon::history
