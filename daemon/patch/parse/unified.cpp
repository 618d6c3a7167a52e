// Unified diffs, plain and Git's.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {
namespace {

constexpr std::string_view git_header = "diff --git ";

constexpr std::string_view binary_advice =
    "the contents of a binary file are not in this diff as lines; make it with --text";

/// Lines that stand for a change which the diff does not spell out. Skipping one would apply half a patch.
constexpr auto unsupported_lines = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"GIT binary patch", binary_advice},
    {"Binary files ", binary_advice},
    {"diff --cc ", "a merge's combined diff cannot be applied"},
    {"diff --combined ", "a merge's combined diff cannot be applied"},
    {"*** Update File:", "one patch cannot mix the two formats"},
    {"*** Add File:", "one patch cannot mix the two formats"},
    {"*** Delete File:", "one patch cannot mix the two formats"},
});

/// What follows "--- " or "+++ ".
struct DiffSide {
  std::string name;
  /// It has a timestamp, so a program wrote it.
  bool dated = false;
  /// `diff -N` dates a file that does not exist at the epoch.
  bool at_epoch = false;

  bool is_null() const { return name == "/dev/null"; }
};

std::string_view without_first_folder(std::string_view name) {
  return name.substr(name.find('/') + 1);
}

bool differ_only_in_first_folder(std::string_view a, std::string_view b) {
  return a.contains('/') && b.contains('/') && without_first_folder(a) == without_first_folder(b);
}

std::string without_git_prefix(std::string_view name) {
  return std::string(name.starts_with("a/") || name.starts_with("b/") ? name.substr(2) : name);
}

bool is_backup_of(std::string_view backup, std::string_view name) {
  if (!backup.starts_with(name)) return false;
  const std::string_view suffix = backup.substr(name.size());
  return suffix == "~" || suffix == ".orig" || suffix == ".old" || suffix == ".bak" || suffix == ".new";
}

/// A name as it stands, or with Git's C-style quoting undone.
std::string unquote_name(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  constexpr std::string_view letters = "abtnvfr";
  text = text.substr(1, text.size() - 2);
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      name += text[i];
    } else if (const auto byte = parse_integer<uint8_t>(text.substr(i + 1, 3), 8)) {
      name += static_cast<char>(*byte);
      i += 3;
    } else {
      const size_t letter = letters.find(text[++i]);
      name += letter == std::string_view::npos ? text[i] : static_cast<char>('\a' + letter);
    }
  }
  return name;
}

DiffSide read_diff_side(std::string_view text) {
  const size_t tab = text.find('\t');
  const std::string_view date = tab == std::string_view::npos ? "" : trim(text.substr(tab));
  return {.name = unquote_name(trim(text.substr(0, tab))),
          .dated = !date.empty(),
          .at_epoch = date.starts_with("1970-01-01 ") || date.starts_with("1969-12-31 ")};
}

/// The one file that two sides name, without prefixes such as "a/" and "b/". Empty if they name two.
std::optional<std::string> common_name(const DiffSide& before, const DiffSide& after) {
  if (before.is_null() && after.is_null()) return std::nullopt;
  if (before.is_null() || after.is_null())
    return without_git_prefix((before.is_null() ? after : before).name);
  if (before.name == after.name) return after.name;
  std::string old_name = without_git_prefix(before.name);
  std::string new_name = without_git_prefix(after.name);
  if (old_name == new_name || is_backup_of(old_name, new_name)) return new_name;
  if (is_backup_of(new_name, old_name)) return old_name;
  if (after.dated && differ_only_in_first_folder(before.name, after.name)) {
    return std::string(without_first_folder(after.name));
  }
  return std::nullopt;
}

/// The one file that the text after "diff --git " names. Empty if it names two.
std::optional<std::string> git_header_name(std::string_view text) {
  // A name may hold spaces, but both halves have the same length.
  const size_t half = text.size() / 2;
  if (text.size() % 2 == 0 || text[half] != ' ') return std::nullopt;
  const std::string before = unquote_name(text.substr(0, half));
  std::string after = unquote_name(text.substr(half + 1));
  if (before == after) return after;
  if (differ_only_in_first_folder(before, after)) return std::string(without_first_folder(after));
  return std::nullopt;
}

std::optional<std::string_view> after_prefix(std::string_view line, std::string_view prefix) {
  if (!line.starts_with(prefix)) return std::nullopt;
  return line.substr(prefix.size());
}

bool has_name_lines(PatchLines lines, size_t at) {
  return at + 1 < lines.size() && lines[at].starts_with("--- ") && lines[at + 1].starts_with("+++ ");
}

bool is_fence(std::string_view line) {
  return line.starts_with("```");
}

/// A list item or a rule, as in the remarks after a fenced diff.
bool is_markdown(std::string_view line) {
  return line.starts_with("---") || (line.size() > 2 && line.starts_with("- ") && line[2] != ' ');
}

class UnifiedParser {
 public:
  UnifiedParser(PatchLines lines, size_t first, bool ends_line)
      : lines_(lines),
        at_(first),
        ends_line_(ends_line),
        fenced_(std::ranges::any_of(lines.first(first), is_fence)) {}

  Result<Patch> parse() {
    while (at_ < lines_.size()) {
      FileEdit edit = TRY(parse_file());
      patch_.edits.push_back(std::move(edit));
    }
    if (stops_in_a_header()) return std::unexpected(cut_off_error(patch_.edits.back()));
    patch_.edits.back().cut_sign = cut_sign(patch_.edits.back());
    return std::move(patch_);
  }

 private:
  /// Whether the text stops within the first words of another file's header.
  bool stops_in_a_header() const {
    const std::string_view last = lines_.back();
    if (ends_line_ || last.empty()) return false;
    return git_header.starts_with(last) ||
           (std::string_view("--- ").starts_with(last) && !last_.is_counted &&
            (last != "-" || counted_hunks_ > 0 || from_git_)) ||
           last == "@";
  }

  /// Models miscount lines all the time, so a short hunk is no proof by itself. Programs never do.
  CutSign cut_sign(const FileEdit& edit) const {
    const auto is_blank = [](std::string_view line) { return trim(line).empty(); };
    if (edit.hunks.empty()) {
      const bool lacks_more = !edit.new_blob.empty() || !ends_line_ || changes_contents_;
      return lacks_more && from_git_ && edit.action != FileEdit::Action::remove ? CutSign::certain
                                                                                : CutSign::none;
    }
    // What follows the hunk, such as a closing fence, shows that the sender got to its end.
    if (!std::ranges::all_of(lines_.subspan(last_.end), is_blank)) return CutSign::none;
    const std::vector<HunkLine>& lines = edit.hunks.back().lines;
    if (lines.empty()) return CutSign::certain;
    const bool is_open = !ends_line_ && last_.end == lines_.size();
    const Hunk& last = edit.hunks.back();
    if (!last.is_short && (!is_open || lines.back().kind != '+')) return CutSign::none;
    if (!last.is_short) return fenced_ ? CutSign::certain : CutSign::slight;
    if (by_program_ || (counted_hunks_ > 1 && miscounted_hunks_ == 1) ||
        last.context_before() == lines.size())
      return CutSign::certain;
    if (is_open && (lines.back().kind != ' ' || is_blank(lines.back().text))) return CutSign::certain;
    // The counts of a sender who got another hunk's wrong say nothing, so only an unfinished change does.
    const bool stops_in_a_change =
        last.context_after() == 0 && last.missing_old_lines != last.missing_new_lines;
    return miscounted_hunks_ == 1 || stops_in_a_change ? CutSign::short_hunk : CutSign::slight;
  }

  Result<FileEdit> parse_file() {
    const size_t header = at_;
    FileEdit edit{.unified = true};
    from_git_ = lines_[at_].starts_with(git_header);
    changes_contents_ = false;
    if (from_git_) TRY(parse_git_header(edit));
    DiffSide before;
    DiffSide after;
    if (has_name_lines(lines_, at_)) {
      before = read_diff_side(lines_[at_++].substr(4));
      after = read_diff_side(lines_[at_++].substr(4));
      by_program_ |= after.dated;
      changes_contents_ = true;
      if (edit.path.empty()) edit.path = common_name(before, after).value_or("");
      if (at_ < lines_.size() && starts_with_change(lines_[at_]) && !has_name_lines(lines_, at_)) {
        edit.hunks.push_back(parse_hunk_body({.patch_line = at_}, {}));
      }
    }
    if (edit.path.empty()) {
      return syntax_error(lines_, header,
                          "the header does not name one file; for a rename, put \"rename from\" and \"rename "
                          "to\" under a \"diff --git\" line");
    }
    TRY(parse_hunks(edit));

    const auto only = [&](char kind) {
      return std::ranges::all_of(edit.hunks, [&](const Hunk& hunk) {
        return std::ranges::all_of(hunk.lines, [&](const HunkLine& line) { return line.kind == kind; });
      });
    };
    if (before.is_null() || (before.at_epoch && only('+'))) edit.action = FileEdit::Action::add;
    if (after.is_null() || (after.at_epoch && only('-'))) edit.action = FileEdit::Action::remove;
    if (edit.action == FileEdit::Action::add && !only('+')) {
      return syntax_error(lines_, header, "each line of a new file starts with \"+\"");
    }
    if (edit.action == FileEdit::Action::update && edit.hunks.empty() && edit.destination.empty() &&
        !edit.executable) {
      return syntax_error(lines_, header, "no hunk follows this header");
    }
    return edit;
  }

  Result<> parse_git_header(FileEdit& edit) {
    edit.path = git_header_name(lines_[at_].substr(git_header.size())).value_or("");
    for (++at_; at_ < lines_.size(); ++at_) {
      const std::string_view line = lines_[at_];
      const std::string_view last_word = line.substr(line.rfind(' ') + 1);
      if (line.starts_with("new mode ") || line.starts_with("new file mode ")) {
        edit.executable = TRY(read_executable(last_word));
        if (line.starts_with("new file")) edit.action = FileEdit::Action::add;
      } else if (line.starts_with("deleted file mode ")) {
        if (last_word != "120000") TRY(read_executable(last_word));
        edit.action = FileEdit::Action::remove;
      } else if (line.starts_with("index ") || line.starts_with("old mode ")) {
        if (!last_word.contains("..")) TRY(read_executable(last_word));
        if (line.starts_with("index ")) read_blobs(split(line, ' ')[1], edit);
      } else if (line.contains("similarity index ")) {
        changes_contents_ = last_word != "100%";
      } else if (!read_rename_line(line, edit)) {
        break;
      }
    }
    return {};
  }

  static void read_blobs(std::string_view range, FileEdit& edit) {
    // Git never abbreviates further, and a shorter name could match by chance.
    constexpr size_t shortest = 7;
    const size_t dots = range.find("..");
    if (dots == std::string_view::npos || dots < shortest || range.size() < dots + 2 + shortest) return;
    edit.old_blob = range.substr(0, dots);
    edit.new_blob = range.substr(dots + 2);
  }

  static bool read_rename_line(std::string_view line, FileEdit& edit) {
    const bool copy = line.starts_with("copy ");
    const auto rest = after_prefix(line, copy ? "copy " : "rename ");
    if (!rest) return false;
    if (copy) edit.action = FileEdit::Action::copy;
    if (const auto from = after_prefix(*rest, "from ")) edit.path = unquote_name(*from);
    if (const auto to = after_prefix(*rest, "to ")) edit.destination = unquote_name(*to);
    return true;
  }

  Result<bool> read_executable(std::string_view mode) const {
    if (mode == "120000") return syntax_error(lines_, at_, "patches do not create or change symlinks");
    if (mode == "160000") return syntax_error(lines_, at_, "patches do not change submodules");
    return (parse_integer<unsigned>(mode, 8).value_or(0) & 0100) != 0;
  }

  static bool starts_with_change(std::string_view line) {
    return line.starts_with(' ') || line.starts_with('+') || line.starts_with('-');
  }

  /// What follows a code fence or a mail's signature, or starts the next mail, is prose.
  bool starts_prose(size_t at) const {
    const std::string_view line = lines_[at];
    if (is_fence(line) || (line.starts_with("From ") && line.ends_with(" 2001"))) return true;
    return line == "-- " && at + 1 < lines_.size() && lines_[at + 1].find_first_of("0123456789") == 0;
  }

  /// Reads up to the next file.
  Result<> parse_hunks(FileEdit& edit) {
    bool after_fence = false;
    bool in_mail = false;
    std::optional<size_t> stray;
    while (at_ < lines_.size() && !begins_unified_file(lines_, at_)) {
      const std::string_view line = lines_[at_];
      if (line.starts_with("@@")) {
        Hunk hunk = parse_hunk();
        if (hunk.lines.empty()) return syntax_error(lines_, at_ - 1, "this hunk has no lines");
        edit.hunks.push_back(std::move(hunk));
        stray.reset();
        after_fence = in_mail = false;
        continue;
      }
      for (const auto& [start, advice] : unsupported_lines) {
        if (line.starts_with(start)) return syntax_error(lines_, at_, advice);
      }
      after_fence |= is_fence(line);
      in_mail |= !is_fence(line) && starts_prose(at_);
      // A fence may be a line of the file that lost its space, and the changes after it must not be dropped.
      const bool prose =
          in_mail || (after_fence && (line.starts_with(' ') || (fenced_ && is_markdown(line))));
      if (!prose && starts_with_change(line) && !trim(line).empty())
        return hunk_line_error(lines_, stray.value_or(at_));
      if (!stray && !line.empty()) stray = at_;
      ++at_;
    }
    return {};
  }

  bool ends_hunk(size_t at) const {
    if (at == lines_.size() || starts_prose(at) || begins_unified_file(lines_, at)) return true;
    const std::string_view line = lines_[at];
    return !line.empty() && line != "\r" && !starts_with_change(line) && !line.starts_with("\\ ");
  }

  /// Where the hunk ends if its counts are right. In Git's diffs they are what tells a removed "-- x" and an
  /// added "++ y" from the next file's header.
  std::optional<size_t> counted_end(HunkHeader left) const {
    size_t end = at_;
    for (; left.old_count + left.new_count > 0; ++end) {
      if (ends_hunk(end) && !(from_git_ && end < lines_.size() && lines_[end].starts_with('-'))) {
        return std::nullopt;
      }
      const char kind = lines_[end].empty() ? ' ' : lines_[end][0];
      if (kind == '\\') continue;
      if (kind != '+' && left.old_count-- == 0) return std::nullopt;
      if (kind != '-' && left.new_count-- == 0) return std::nullopt;
    }
    if (end < lines_.size() && lines_[end].starts_with("\\ ")) ++end;
    size_t next = end;
    while (next < lines_.size() && trim(lines_[next]).empty()) ++next;
    return ends_hunk(next) ? std::optional(end) : std::nullopt;
  }

  Hunk parse_hunk() {
    Hunk hunk{.anchors_may_be_remarks = true, .patch_line = at_ + 1};
    const std::optional<HunkHeader> header = parse_hunk_header(lines_[at_]);
    read_hunk_start(lines_[at_++], hunk);
    while (at_ < lines_.size() && lines_[at_].starts_with("@@") && !parse_hunk_header(lines_[at_]))
      read_hunk_start(lines_[at_++], hunk);
    return parse_hunk_body(std::move(hunk), header);
  }

  Hunk parse_hunk_body(Hunk hunk, const std::optional<HunkHeader>& header) {
    const std::optional<size_t> counted = header ? counted_end(*header) : std::nullopt;
    size_t end = counted.value_or(at_);
    if (!counted) {
      while (!ends_hunk(end)) ++end;
      while (end > at_ && lines_[end - 1].empty()) --end;
    }
    for (; at_ < end; ++at_) add_hunk_line(hunk, lines_[at_]);
    last_ = {.end = at_, .is_counted = counted.has_value()};
    if (!header) return hunk;
    ++(counted ? counted_hunks_ : miscounted_hunks_);
    const size_t old_lines = hunk.old_lines().size();
    hunk.is_short =
        !counted && old_lines <= header->old_count && hunk.new_lines().size() <= header->new_count;
    if (hunk.is_short) {
      hunk.missing_old_lines = header->old_count - old_lines;
      hunk.missing_new_lines = header->new_count - hunk.new_lines().size();
    }
    return hunk;
  }

  PatchLines lines_;
  size_t at_;
  /// Whether the text ends with a newline.
  bool ends_line_;
  bool fenced_;
  Patch patch_;
  bool from_git_ = false;
  /// The current file's header says that hunks follow.
  bool changes_contents_ = false;
  /// Some file has diff's timestamps.
  bool by_program_ = false;
  size_t counted_hunks_ = 0;
  size_t miscounted_hunks_ = 0;
  struct {
    size_t end = 0;
    bool is_counted = false;
  } last_;
};

}  // namespace

bool begins_unified_file(PatchLines lines, size_t at) {
  if (lines[at].starts_with(git_header)) return true;
  if (!has_name_lines(lines, at)) return false;
  if (at + 2 < lines.size() && lines[at + 2].starts_with("@@")) return true;
  return common_name(read_diff_side(lines[at].substr(4)), read_diff_side(lines[at + 1].substr(4)))
      .has_value();
}

Result<Patch> parse_unified(PatchLines lines, size_t first, bool ends_line) {
  return UnifiedParser(lines, first, ends_line).parse();
}

}  // namespace cordon::patch
