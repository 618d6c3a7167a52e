#include "patch/edits.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "base/text.h"
#include "patch/makefile.h"
#include "patch/match/miss.h"
#include "patch/text_file.h"

namespace cordon::patch {
namespace {

/// With LF for every line ending, so that text matches however the file was saved.
std::string with_lf(const history::Lines& lines) {
  std::string text;
  for (size_t line = 0; line < lines.size(); ++line)
    text.append(lines[line]).append(lines.ending(line).empty() ? "" : "\n");
  return text;
}

std::string as_file_has_it(std::string_view text, const TextFile& file) {
  if (text.starts_with(utf8_mark) && !file.encoding().mark.empty()) text.remove_prefix(utf8_mark.size());
  // A CR with no LF after it ends a line only in a file that has no LF.
  return file.text().contains('\n') ? replaced(text, "\r\n", "\n") : with_lf(history::Lines(text));
}

std::unexpected<std::vector<Problem>> refuse_edit(Problem problem, const std::string& path, size_t index) {
  problem.path = path;
  problem.hunk_index = index;
  return std::unexpected(std::vector{std::move(problem)});
}

Rewrite store_edited(const TextFile& file, const history::Lines& lines, std::span<const Splice> sorted,
                     bool final_newline, const std::string& path) {
  Rewritten result = assemble(lines, sorted, final_newline);
  restore_recipe_tabs(path, result);
  if (const Result<> encoded = file.encode(result); !encoded) return cannot_change(path, encoded.error());
  return result;
}

/// One edit of text, in one file.
class Replacement {
 public:
  Replacement(const TextFile& file, const Edit& edit)
      : lines_(file.text()),
        text_(with_lf(lines_)),
        old_(as_file_has_it(*edit.old_text, file)),
        new_(as_file_has_it(edit.new_text, file)) {
    // Places that overlap are as ambiguous as any others.
    for (size_t at = find(old_, 0); at != std::string::npos;
         at = find(old_, at + (edit.replace_all ? old_.size() : 1))) {
      places_.push_back(at);
      if (!edit.replace_all && places_.size() == most_counted) break;
    }
  }

  const history::Lines& lines() const { return lines_; }

  std::optional<Problem> find_problem(bool replace_all) const {
    if (old_ == new_)
      return Problem{{Code::invalid_argument, "its old_text and new_text are the same, line endings apart."}};
    if (places_.empty()) return explain_missing();
    Problem problem;
    if (std::ranges::all_of(places_, [&](size_t at) { return is_inside_new_text(at); })) {
      problem.error = {
          Code::patch_context_not_found,
          fmt::format("the change is there already, at {}, and applying it again would repeat its text.",
                      list_matches(lines_of(places_), 0, lines_, false, problem))};
      problem.already_applied = true;
      problem.retry_hint =
          "Leave this edit out. If you do want the text twice, give the first copy as old_text.";
      return problem;
    }
    if (places_.size() == 1 && loses_margin(places_.front())) {
      problem.error = {Code::patch_context_not_found,
                       fmt::format("its old_text lacks some of the indentation of line {}, so its new lines "
                                   "would be indented too little.",
                                   lines_of(places_).front() + 1)};
      problem.retry_hint = "Give that line from its start, and indent the new lines as the file is.";
      list_matches(lines_of(places_), 1, lines_, true, problem);
      return problem;
    }
    if (places_.size() == 1 || replace_all) return std::nullopt;
    problem.match_count = places_.size();
    problem.error = {
        Code::patch_context_ambiguous,
        fmt::format("its old_text occurs {}{} times: {}.", places_.size() == most_counted ? "at least " : "",
                    places_.size(),
                    list_matches(lines_of(places_), history::Lines(old_).size(), lines_, true, problem))};
    problem.retry_hint = "Add text around it that only one place has, or set replace_all.";
    return problem;
  }

  /// The splices point into this.
  std::vector<Splice> splices() {
    std::vector<Splice> splices;
    const std::vector<size_t> first_lines = lines_of(places_);
    for (size_t next = 0; next < places_.size();) {
      // The whole lines that hold a place, with any further places in them.
      const size_t first_line = first_lines[next];
      const size_t begin = places_[next] == 0 ? 0 : text_.rfind('\n', places_[next] - 1) + 1;
      std::string& changed = changed_.emplace_back();
      size_t copied = begin;
      size_t end = begin;
      do {
        changed.append(text_, copied, places_[next] - copied).append(new_);
        copied = places_[next++] + old_.size();
        if (copied >= end) end = std::min(text_.find('\n', copied), text_.size() - 1) + 1;
      } while (next < places_.size() && places_[next] < end);
      changed.append(text_, copied, end - copied);
      if (end == text_.size()) ends_line_ = changed.empty() || changed.ends_with('\n');
      add_differences(std::string_view(text_).substr(begin, end - begin), changed, first_line, splices);
    }
    return splices;
  }

  /// After splices().
  bool ends_line() const { return ends_line_; }

 private:
  static constexpr size_t most_counted = 1000;

  /// memmem takes linear time, whatever the text repeats.
  size_t find(std::string_view part, size_t from) const {
    const void* found = ::memmem(text_.data() + from, text_.size() - from, part.data(), part.size());
    return found == nullptr ? std::string::npos : static_cast<const char*>(found) - text_.data();
  }

  std::vector<size_t> lines_of(std::span<const size_t> places) const {
    std::vector<size_t> lines;
    size_t line = 0;
    size_t counted = 0;
    for (const size_t at : places) {
      line += std::ranges::count(std::string_view(text_).substr(counted, at - counted), '\n');
      counted = at;
      lines.push_back(line);
    }
    return lines;
  }

  /// Whether a line that is matched from within its margin gets a next line with only the margin that was
  /// given.
  bool loses_margin(size_t at) const {
    const auto margin = [](std::string_view text) {
      return std::min(text.find_first_not_of(" \t"), text.size());
    };
    const size_t begin = at == 0 ? 0 : text_.rfind('\n', at - 1) + 1;
    const history::Lines added(new_);
    return at > begin && margin(std::string_view(text_).substr(begin, at - begin)) == at - begin &&
           history::Lines(old_).size() == 1 && added.size() > 1 && !trim(added[1]).empty() &&
           margin(added[1]) == margin(old_) && !std::string_view(")]}").contains(trim(added[1]).front());
  }

  bool is_inside_new_text(size_t at) const {
    // A blank line or a bracket may well be wanted twice.
    if (count_letters(new_) == count_letters(old_)) return false;
    for (const size_t lead : {new_.find(old_), new_.rfind(old_)}) {
      if (lead <= at && text_.compare(at - lead, new_.size(), new_) == 0) return true;
    }
    return false;
  }

  Problem explain_missing() const {
    Problem problem{
        .error = {Code::patch_context_not_found, "its old_text is not in the file."},
        .retry_hint = "Copy it from the file as it is now, with its white space and without line numbers."};
    Hunk hunk;
    const history::Lines wanted(old_);
    for (size_t line = 0; line < wanted.size(); ++line) hunk.lines.push_back({'-', wanted[line]});
    Matcher matcher(lines_, {&hunk, 1});
    const std::vector<std::string_view> pattern = hunk.old_lines();
    show_nearest(pattern, 0, matcher, problem);

    // A word or two would be found anywhere.
    constexpr size_t shortest = 20;
    const size_t done =
        trim(new_).size() < shortest || old_.contains(new_) ? std::string::npos : find(new_, 0);
    if (!matcher.find(pattern, Level::punctuation, 0, 1).empty()) {
      problem.error.message += " The file has it with other white space or punctuation.";
    } else if (done != std::string::npos) {
      problem.already_applied = true;
      problem.error.message +=
          fmt::format(" The change seems to be there already, at line {}.", lines_of({&done, 1}).front() + 1);
    }
    return problem;
  }

  static void add_differences(std::string_view before, std::string_view after, size_t first_line,
                              std::vector<Splice>& splices) {
    const history::Lines new_lines(after, history::Lines::Endings::lf_only);
    for (const history::Range& range :
         history::diff_lines(history::Lines(before, history::Lines::Endings::lf_only), new_lines)) {
      Splice& splice = splices.emplace_back(first_line + range.old_start, range.removed);
      for (size_t line = range.new_start; line < range.new_end(); ++line)
        splice.added.push_back(new_lines[line]);
    }
  }

  const history::Lines lines_;
  const std::string text_;
  const std::string old_;
  const std::string new_;
  /// Where `old_` starts in `text_`.
  std::vector<size_t> places_;
  std::deque<std::string> changed_;
  bool ends_line_ = lines_.terminated();
};

/// For an edit that replaces every CR, or every CRLF with LF. Other edits see no line endings.
std::optional<Rewritten> remove_carriage_returns(std::string_view bytes, const Edit& edit,
                                                 const TextFile& file) {
  const bool asks = edit.replace_all && ((edit.old_text == "\r" && edit.new_text.empty()) ||
                                         (edit.old_text == "\r\n" && edit.new_text == "\n"));
  if (!asks || !file.encoding().is_utf8() || !bytes.contains(*edit.old_text)) return std::nullopt;
  std::string converted = replaced(bytes, *edit.old_text, edit.new_text);
  std::vector<history::Range> ranges = history::diff_files(bytes, converted);
  return Rewritten{std::move(converted), std::move(ranges)};
}

std::string_view flaw_of(const Edit& edit) {
  const bool has_lines = edit.start_line || edit.end_line;
  if (edit.old_text && has_lines) return "has both old_text and line numbers. Give one or the other";
  if (edit.replace_all && !edit.old_text) return "has replace_all but no old_text";
  if (has_lines && (!edit.start_line || !edit.end_line))
    return "needs both start_line and end_line. To insert before start_line, make end_line one less";
  if (has_lines && *edit.end_line + 1 < *edit.start_line)
    return "ends before it starts. To insert before start_line, make end_line one less";
  if (edit.old_text == "") return "has an empty old_text. Leave that out to write the whole file";
  return "";
}

}  // namespace

Result<> check_edits(std::span<const Edit> edits) {
  if (edits.empty()) return fail(Code::invalid_argument, "`edits` is empty.");
  for (size_t i = 0; i < edits.size(); ++i) {
    if (const std::string_view flaw = flaw_of(edits[i]); !flaw.empty())
      return fail(Code::invalid_argument, "Nothing was changed. Edit {}, of {}, {}.", i + 1,
                  excerpt(edits[i].path), flaw);
  }
  return {};
}

Rewrite replace_text(std::string_view bytes, std::span<const Edit> edits, size_t index,
                     const std::string& path, const NamedEncoding& encoding) {
  const auto file = TextFile::open(bytes, encoding);
  if (!file) return cannot_change(path, file.error());
  if (as_file_has_it(*edits[index].old_text, *file).empty())
    return refuse_edit({{Code::invalid_argument, "its old_text is only a byte order mark."}}, path, index);
  if (auto converted = remove_carriage_returns(bytes, edits[index], *file)) return std::move(*converted);
  Replacement replacement(*file, edits[index]);
  if (auto problem = replacement.find_problem(edits[index].replace_all))
    return file->with_advice(refuse_edit(std::move(*problem), path, index));
  const std::vector<Splice> splices = replacement.splices();
  return store_edited(*file, replacement.lines(), splices, replacement.ends_line(), path);
}

Rewrite replace_lines(std::string_view bytes, std::span<const Edit> edits, std::span<const size_t> indexes,
                      const std::string& path, const NamedEncoding& encoding) {
  const auto file = TextFile::open(bytes, encoding);
  if (!file) return cannot_change(path, file.error());
  const history::Lines lines(file->text());
  // read_file counts such a file as one line, so the numbers would not mean the same.
  if (lines.ending_near(0) == "\r")
    return cannot_change(path, {Code::invalid_argument,
                                "its lines end in CR alone, so use old_text in place of line numbers"});

  std::deque<std::string> texts;
  std::vector<Splice> splices;
  for (const size_t index : indexes) {
    const Edit& edit = edits[index];
    if (*edit.end_line > lines.size()) {
      return refuse_edit(
          {.error = {Code::invalid_argument,
                     fmt::format("it names line {}, but the file has {}.", *edit.end_line, lines.size())},
           .retry_hint =
               fmt::format("To append, give start_line {} and end_line {}.", lines.size() + 1, lines.size())},
          path, index);
    }
    const history::Lines added(texts.emplace_back(as_file_has_it(edit.new_text, *file)),
                               history::Lines::Endings::lf_only);
    Splice& splice =
        splices.emplace_back(Splice{*edit.start_line - 1, *edit.end_line + 1 - *edit.start_line, {}, index});
    for (size_t line = 0; line < added.size(); ++line) splice.added.push_back(added[line]);
  }
  sort_splices(splices);
  for (size_t i = 1; i < splices.size(); ++i) {
    if (splices[i].start >= splices[i - 1].start + splices[i - 1].removed) continue;
    return refuse_edit(
        {.error = {Code::patch_hunks_overlap, fmt::format("it and edit {} both change line {}.",
                                                          splices[i - 1].hunk + 1, splices[i].start + 1)},
         .retry_hint = "Merge the two. All line numbers refer to the file as it was read."},
        path, splices[i].hunk);
  }
  return store_edited(*file, lines, splices, lines.terminated(), path);
}

}  // namespace cordon::patch
