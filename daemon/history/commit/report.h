// What a change set did to each file, as it is stored in the history and shown to a person or a model.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "history/commit/diff.h"
#include "history/store/entry.h"

namespace cordon::history {

/// "add", "update", "delete" or "move".
std::string_view operation_name(Operation operation);

struct FileReport {
  Operation operation = Operation::update;
  std::string path;
  /// For a move.
  std::string old_path;
  /// Of the new contents. Empty for a deleted file.
  std::string sha256;
  /// The changed lines. There are at most a hundred ranges, and the last one covers any beyond that.
  std::vector<Range> ranges;
  size_t additions = 0;
  size_t removals = 0;
};

/// What a change set did, or in a dry run would do.
struct Report {
  /// Its name in the history. Empty for a dry run, and where nothing changes.
  std::string id;
  /// The id of the entry that this one takes back, if any. Several are separated by commas.
  std::string undoes;
  bool dry_run = false;
  std::vector<FileReport> files;
  std::vector<std::string> warnings;

  size_t additions() const;
  size_t removals() const;
};

void each_field(Is<Range> auto& v, auto& io) {
  io(v.old_start, v.removed, v.new_start, v.added);
}

void each_field(Is<FileReport> auto& v, auto& io) {
  io(v.operation, v.path, v.old_path, v.sha256, v.ranges, v.additions, v.removals);
}

void each_field(Is<Report> auto& v, auto& io) {
  io(v.files, v.warnings);
}

/// Sets the file's ranges, and counts their lines.
void record_ranges(std::vector<Range> ranges, FileReport& report);

/// Such as "M src/app.py" or "R old.py -> new.py". Safe for a terminal.
std::string file_label(const FileReport& file);

/// Such as "entries 3, 4", for ids that are separated by commas.
std::string name_entries(std::string_view ids);

/// The report without its warnings. It ends with "(+A -R)".
std::string report_text(const Report& report);

/// Makes a line of a file safe for a terminal. Tabs stay, so that a reader sees how it is indented.
std::string printable_line(std::string_view line);

}  // namespace cordon::history
