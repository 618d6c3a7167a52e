// What a patch says, whether it is a unified diff or in the "*** Begin Patch" format, which the code calls an
// envelope. Parsing touches no file.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/encoding.h"
#include "base/error.h"
#include "base/io.h"

namespace cordon::patch {

/// Enough to replace a file of the largest size. A request to the server has a lower limit of its own.
inline constexpr size_t max_patch_bytes = 256 * mib;

struct HunkLine {
  /// ' ' for context, '-' or '+'.
  char kind = ' ';
  std::string_view text;
};

struct Hunk {
  /// The text of its `@@` lines, outermost first.
  std::vector<std::string_view> anchors;
  /// In a unified diff that text may be a remark, so a hunk with context can do without finding it.
  bool anchors_may_be_remarks = false;
  /// What follows a numbered header: by convention, the function that the hunk is in.
  std::string_view heading;
  std::vector<HunkLine> lines;
  /// Where a numbered header says that the old lines start, from 0.
  std::optional<size_t> stated_start;
  /// Its header counts more lines than it has, and how many more on each side.
  bool is_short = false;
  size_t missing_old_lines = 0;
  size_t missing_new_lines = 0;
  /// `*** End of File`.
  bool at_end = false;
  /// `\ No newline at end of file`, for each side.
  bool old_unterminated = false;
  bool new_unterminated = false;
  /// Where it starts in the patch, from 1.
  size_t patch_line = 0;

  /// How many context lines come before its first change, and after its last.
  size_t context_before() const;
  size_t context_after() const;
  std::vector<std::string_view> old_lines() const;
  std::vector<std::string_view> new_lines() const;
};

/// The lines of context that diff puts on each side of a change.
inline constexpr size_t usual_context = 3;

/// What suggests that a unified diff was cut off in its last file. Git's hashes can overrule these.
enum class CutSign {
  none,
  /// It counts only if the hashes disagree: an added last line with no newline, or a short hunk that looks
  /// whole.
  slight,
  /// The last hunk is short of its counts. The file shows whether they can be right.
  short_hunk,
  certain,
};

/// One block of a patch.
struct FileEdit {
  enum class Action { add, update, remove, copy };

  Action action = Action::update;
  std::string path;
  /// Where the file moves or is copied to. Empty otherwise.
  std::string destination;
  /// An added file's lines are one hunk. A unified diff also gives the lines of a file that it removes.
  std::vector<Hunk> hunks;
  std::optional<bool> executable;
  bool unified = false;
  /// From Git's `index` line: the starts of the object names of the old and the new contents.
  std::string_view old_blob;
  std::string_view new_blob;
  CutSign cut_sign = CutSign::none;
};

struct Patch {
  std::vector<FileEdit> edits;
  std::vector<std::string> warnings;
  /// The UTF-8 form of a patch that came in another encoding.
  std::unique_ptr<std::string> decoded;
};

/// Tells the formats apart and parses either. The result points into `text`. Malformed text is
/// `patch_failed`, with the line and the remedy. `encoding` is for an envelope that is not UTF-8.
Result<Patch> parse_patch(std::string_view text, const NamedEncoding& encoding = {});

/// The refusal of a diff that was cut off in this file.
Error cut_off_error(const FileEdit& edit);

// For the two parsers. `lines` is the whole patch, and `first` is the line that announced the format.

using PatchLines = std::span<const std::string_view>;

bool begins_envelope(std::string_view line);
Result<Patch> parse_envelope(PatchLines lines, size_t first);

bool begins_unified_file(PatchLines lines, size_t at);
Result<Patch> parse_unified(PatchLines lines, size_t first, bool ends_line);

/// The numbers of `@@ -start,old +start,new @@`.
struct HunkHeader {
  size_t old_start = 0;
  size_t old_count = 1;
  size_t new_count = 1;

  /// From 0. A range of no lines is named by the line before it.
  size_t start() const { return old_count == 0 || old_start == 0 ? old_start : old_start - 1; }
};
std::optional<HunkHeader> parse_hunk_header(std::string_view line);

/// Adds what a line that starts with `@@` says to a hunk: a line number and a heading, or an anchor.
void read_hunk_start(std::string_view line, Hunk& hunk);

/// Adds a line that starts with ' ', '-', '+' or '\', or is empty, to a hunk. False for any other.
bool add_hunk_line(Hunk& hunk, std::string_view line);

std::unexpected<Error> syntax_error(PatchLines lines, size_t at, std::string_view problem);

/// For a line that `add_hunk_line` does not take.
std::unexpected<Error> hunk_line_error(PatchLines lines, size_t at);

}  // namespace cordon::patch
