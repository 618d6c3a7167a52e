// The "*** Begin Patch" format.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {
namespace {

enum class Marker { none, begin, end, add, update, remove, move, end_of_file };

constexpr auto marker_words = std::to_array<std::pair<std::string_view, Marker>>({
    {"Begin Patch", Marker::begin},
    {"End Patch", Marker::end},
    {"End of File", Marker::end_of_file},
    {"Add File:", Marker::add},
    {"Update File:", Marker::update},
    {"Delete File:", Marker::remove},
    {"Move to:", Marker::move},
});

struct MarkerLine {
  Marker marker = Marker::none;
  std::string_view path;
};

/// Without the stars that close a marker, or the quotes that a model puts round a name.
std::string_view bare_path(std::string_view text) {
  if (text.ends_with(" ***")) text = trim(text.substr(0, text.size() - 3));
  const bool quoted =
      text.size() > 2 && text.front() == text.back() && std::string_view("`\"'").contains(text[0]);
  return quoted ? text.substr(1, text.size() - 2) : text;
}

MarkerLine read_marker(std::string_view line) {
  line = trim(line);
  if (!line.starts_with("***")) return {};
  line = trim(line.substr(3));
  for (const auto& [words, marker] : marker_words) {
    if (!equals_ignoring_case(line.substr(0, words.size()), words)) continue;
    const std::string_view rest = trim(line.substr(words.size()));
    if (words.ends_with(':')) return {marker, bare_path(rest)};
    if (rest.empty() || rest == "***") return {marker};
  }
  return {};
}

class EnvelopeParser {
 public:
  EnvelopeParser(PatchLines lines, size_t first) : lines_(lines.begin(), lines.end()), at_(first) {
    for (size_t i = first; i < lines_.size(); ++i) {
      if (read_marker(lines_[i]).marker == Marker::end) last_end_ = i;
    }
    remove_shared_indentation();
  }

  Result<Patch> parse() {
    bool open = false;
    Patch patch;
    while (at_ < lines_.size() && last_end_ != 0) {
      const MarkerLine line = read_marker(lines_[at_]);
      if (line.marker == Marker::begin || line.marker == Marker::end) {
        if (line.marker == Marker::begin && (at_ > last_end_ || (open && !patch.edits.empty())))
          return cut_off();
        open = line.marker == Marker::begin;
        ++at_;
      } else if (open && !trim(lines_[at_]).empty()) {
        FileEdit edit = TRY(parse_block(line));
        const std::string& created = edit.action == FileEdit::Action::add ? edit.path : edit.destination;
        if (created.contains('\\') && patch.warnings.empty()) {
          patch.warnings.push_back(fmt::format(
              "The backslash in {} is part of the name. Only \"/\" separates folders.", excerpt(created)));
        }
        patch.edits.push_back(std::move(edit));
      } else if (line.marker != Marker::none || (!open && continues_a_hunk())) {
        return syntax_error(lines_, at_, "this comes after \"*** End Patch\"");
      } else {
        ++at_;
      }
    }
    if (open || last_end_ == 0) return cut_off();
    if (patch.edits.empty()) return fail(Code::patch_failed, "The patch names no file.");
    return patch;
  }

 private:
  std::unexpected<Error> cut_off() const {
    size_t last = lines_.size() - 1;
    while (last > 0 && (trim(lines_[last]).empty() || lines_[last] == "EOF")) --last;
    if (lines_[last].starts_with('+') && read_marker(lines_[last].substr(1)).marker == Marker::end)
      return syntax_error(lines_, last,
                          "the \"+\" makes this a line of the file, so the patch has no end; remove it");
    return fail(Code::patch_failed,
                "The patch has no \"*** End Patch\" line, so it may have been cut off. Nothing was changed. "
                "Send it again whole, or as several smaller patches.");
  }

  bool continues_a_hunk() const { return lines_[at_].starts_with("@@") || lines_[at_].starts_with('+'); }

  /// For a patch that was indented as a whole, as in a script.
  void remove_shared_indentation() {
    if (last_end_ == 0) return;
    const std::string_view indentation = lines_[at_].substr(0, lines_[at_].find('*'));
    const auto body = std::span(lines_).subspan(at_, last_end_ - at_);
    const auto shares = [&](std::string_view line) { return line.starts_with(indentation) || line.empty(); };
    if (indentation.empty() || !std::ranges::all_of(body, shares)) return;
    for (std::string_view& line : body) line.remove_prefix(std::min(line.size(), indentation.size()));
  }

  Result<std::string> read_path(size_t at) const {
    const std::string_view path = read_marker(lines_[at]).path;
    if (path.empty()) return syntax_error(lines_, at, "the path is missing");
    // It would make a folder named "~", which is dangerous to remove.
    if (path.starts_with("~/"))
      return syntax_error(lines_, at, "a path starts in the workspace, and \"~\" is not the home folder");
    return std::string(path);
  }

  Result<FileEdit> parse_block(const MarkerLine& header) {
    if (begins_unified_file(lines_, at_)) {
      return syntax_error(lines_, at_,
                          "a unified diff goes without \"*** Begin Patch\" and \"*** End Patch\"");
    }
    if (header.marker != Marker::add && header.marker != Marker::update && header.marker != Marker::remove) {
      return syntax_error(
          lines_, at_,
          "expected \"*** Add File: path\", \"*** Update File: path\", \"*** Delete File: path\" "
          "or \"*** End Patch\". To rename, put \"*** Move to: path\" under \"*** Update File: path\"");
    }
    padded_ = !lines_[at_].starts_with('*');
    std::string path = TRY(read_path(at_));
    FileEdit edit{.path = std::move(path)};
    ++at_;
    if (header.marker == Marker::remove) {
      edit.action = FileEdit::Action::remove;
      if (lines_[at_].starts_with("@@") ||
          (lines_[at_].starts_with('-') && !begins_unified_file(lines_, at_)))
        return syntax_error(lines_, at_, "\"*** Delete File\" removes the whole file, and takes no lines");
    } else if (header.marker == Marker::add) {
      TRY(parse_added_lines(edit));
    } else {
      TRY(parse_update(edit));
    }
    return edit;
  }

  /// A file may itself quote a patch. So in a hunk, a marker after a space is context unless this patch pads
  /// its markers.
  bool ends_hunk(size_t at) const {
    if (at >= last_end_) return true;
    if (read_marker(lines_[at]).marker == Marker::none) return lines_[at].starts_with("@@");
    return padded_ || !lines_[at].starts_with(' ');
  }

  /// Empty lines at the end of a block only separate it from the next.
  size_t without_separators(size_t end) const {
    while (end > at_ && (lines_[end - 1].empty() || lines_[end - 1] == "\r")) --end;
    return end;
  }

  void skip_separators() {
    while (at_ < last_end_ && lines_[at_].empty()) ++at_;
  }

  bool take(Marker marker) {
    if (at_ >= last_end_ || read_marker(lines_[at_]).marker != marker) return false;
    ++at_;
    return true;
  }

  Result<> parse_added_lines(FileEdit& edit) {
    edit.action = FileEdit::Action::add;
    Hunk& hunk = edit.hunks.emplace_back(Hunk{.patch_line = at_ + 1});
    if (at_ < last_end_ && (trim(lines_[at_]) == "@@" || parse_hunk_header(lines_[at_]))) ++at_;
    size_t end = at_;
    while (end < last_end_ && read_marker(lines_[end]).marker == Marker::none) ++end;
    while (end > at_ && trim(lines_[end - 1]).empty()) --end;
    for (; at_ < end; ++at_) {
      const std::string_view line = lines_[at_];
      if (line.empty()) {
        hunk.lines.push_back({'+', line});
      } else if ((line[0] != '+' && line[0] != '\\') || !add_hunk_line(hunk, line)) {
        return syntax_error(lines_, at_, "each line of an added file starts with \"+\"");
      }
    }
    skip_separators();
    take(Marker::end_of_file);
    return {};
  }

  Result<> parse_update(FileEdit& edit) {
    const size_t header = at_ - 1;
    skip_separators();
    if (take(Marker::move)) edit.destination = TRY(read_path(at_ - 1));
    if (at_ + 2 < last_end_ && lines_[at_].starts_with("--- ") && lines_[at_ + 1].starts_with("+++ ") &&
        lines_[at_ + 2].starts_with("@@")) {
      at_ += 2;
    }
    bool changes = false;
    for (skip_separators(); at_ < last_end_ && (!ends_hunk(at_) || lines_[at_].starts_with("@@"));
         skip_separators()) {
      Hunk hunk = TRY(parse_hunk());
      changes |= std::ranges::any_of(hunk.lines, [](const HunkLine& line) { return line.kind != ' '; });
      if (!hunk.lines.empty()) edit.hunks.push_back(std::move(hunk));
    }
    if (edit.destination.empty() && take(Marker::move)) edit.destination = TRY(read_path(at_ - 1));
    if (changes || !edit.destination.empty()) return {};
    return syntax_error(lines_, header, "this block has no line that starts with \"-\" or \"+\"");
  }

  Result<Hunk> parse_hunk() {
    Hunk hunk{.patch_line = at_ + 1};
    while (at_ < last_end_ && lines_[at_].starts_with("@@")) {
      read_hunk_start(lines_[at_++], hunk);
      size_t next = at_;
      while (next < last_end_ && lines_[next].empty()) ++next;
      if (lines_[next].starts_with("@@")) at_ = next;
    }
    size_t end = at_;
    while (!ends_hunk(end)) ++end;
    for (const size_t last = without_separators(end); at_ < last; ++at_) {
      if (!add_hunk_line(hunk, lines_[at_])) return hunk_line_error(lines_, at_);
    }
    at_ = end;
    hunk.at_end = take(Marker::end_of_file);
    return hunk;
  }

  std::vector<std::string_view> lines_;
  size_t at_;
  /// The last "*** End Patch", or 0.
  size_t last_end_ = 0;
  bool padded_ = false;
};

}  // namespace

bool begins_envelope(std::string_view line) {
  return read_marker(line).marker == Marker::begin;
}

Result<Patch> parse_envelope(PatchLines lines, size_t first) {
  return EnvelopeParser(lines, first).parse();
}

}  // namespace cordon::patch
