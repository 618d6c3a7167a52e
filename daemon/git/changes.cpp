#include "git/changes.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::git {
namespace {

/// Room for the records that come before a patch: some 150,000 files.
constexpr size_t max_raw_bytes = 16 * mib;

constexpr std::string_view patch_header = "diff --git ";
constexpr std::string_view unmerged_header = "* Unmerged path ";

std::string_view status_word(char letter) {
  switch (letter) {
    case 'A':
      return "added";
    case 'D':
      return "deleted";
    case 'R':
      return "renamed";
    case 'T':
      return "type_changed";
    case 'U':
      return "unmerged";
    default:
      return "modified";
  }
}

/// Follows git-diff(1), "Raw Output Format".
std::vector<ChangedFile> take_raw_records(std::string_view& text) {
  std::vector<ChangedFile> files;
  while (text.starts_with(':')) {
    const std::string_view fields = take_until(text, '\0').value_or("");
    const std::string_view status = fields.substr(fields.rfind(' ') + 1);
    const auto old_path = status.starts_with('R') ? take_until(text, '\0') : "";
    const auto path = take_until(text, '\0');
    if (status.empty() || !old_path || !path) break;
    files.push_back({std::string(*path), std::string(*old_path), status_word(status.front())});
  }
  return files;
}

std::string take_message(std::string_view& text) {
  const auto message = take_until(text, '\0');
  if (!message) return std::string(std::exchange(text, ""));
  if (text.starts_with('\n')) text.remove_prefix(1);
  return std::string(*message) + (text.empty() ? "" : "\n");
}

std::string quote_as_git(std::string_view name, bool escape_high_bytes) {
  constexpr std::string_view special = "\a\b\t\n\v\f\r\"\\";
  std::string quoted;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t at = special.find(c); at != std::string_view::npos) {
      quoted += {'\\', "abtnvfr\"\\"[at]};
    } else if (byte < 0x20 || byte == 0x7F || (byte > 0x7F && escape_high_bytes)) {
      quoted += fmt::format("\\{:03o}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted.size() == name.size() ? quoted : '"' + quoted + '"';
}

/// Every line of a hunk has a prefix, so a line that starts as a header does is one.
size_t next_header(std::string_view text, size_t at) {
  while (at < text.size() && !text.substr(at).starts_with(patch_header) &&
         !text.substr(at).starts_with(unmerged_header)) {
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
  }
  return at;
}

/// Finds each record's part of the patch by the header that it must have. A change of type has two parts, a
/// conflict has two records, and a file that differs only in line endings that git converts has no part.
void locate_files(Changes& changes, std::vector<ChangedFile> records, size_t at, bool escape_high_bytes) {
  const std::string_view text = changes.text;
  for (ChangedFile& file : records) {
    file.begin = at;
    const std::string conflict = fmt::format("{}{}\n", unmerged_header, file.path);
    if (file.status == "unmerged" && text.substr(at).starts_with(conflict)) at += conflict.size();
    const std::string& old_path = file.old_path.empty() ? file.path : file.old_path;
    const std::string header =
        fmt::format("{}{} {}\n", patch_header, quote_as_git("a/" + old_path, escape_high_bytes),
                    quote_as_git("b/" + file.path, escape_high_bytes));
    while (text.substr(at).starts_with(header)) at = next_header(text, at + header.size());
    file.end = at;
    file.binary = text.substr(file.begin, file.end - file.begin).contains("\nBinary files ");
    if (file.end > file.begin) changes.files.push_back(std::move(file));
  }
}

size_t page_length(const Changes& changes, size_t offset, size_t max_bytes) {
  const std::string_view rest = std::string_view(changes.text).substr(offset);
  if (rest.size() <= max_bytes && !changes.cut) return rest.size();
  size_t whole_files = 0;
  for (const ChangedFile& file : changes.files) {
    const bool whole = file.end < changes.text.size() || !changes.cut;
    if (whole && file.end > offset && file.end - offset <= max_bytes) whole_files = file.end - offset;
  }
  // A neat end is not worth leaving most of the page empty.
  const size_t enough = max_bytes / 2;
  if (whole_files > enough) return whole_files;
  const std::string_view room = utf8_prefix(rest, max_bytes);
  for (const std::string_view boundary : {"\n@@ ", "\n"}) {
    const size_t at = room.rfind(boundary);
    if (at != std::string_view::npos && at >= enough) return at + 1;
  }
  // A page holds at least one character, or the next would start at the same place.
  return room.empty() ? std::max<size_t>(utf8_sequence_length(rest), 1) : room.size();
}

}  // namespace

std::string quote_name(std::string_view name) {
  return quote_as_git(name, !is_utf8(name));
}

Result<Invocation> listing_changes(const Repository& repository, std::string subcommand,
                                   const PageRequest& request) {
  Invocation invocation{.arguments = {std::move(subcommand), "--raw", "-z", "--relative", "--find-renames",
                                      "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short",
                                      "--src-prefix=a/", "--dst-prefix=b/", "--inter-hunk-context=0"},
                        .max_output = request.bytes_needed() + max_raw_bytes};
  std::vector<std::string> paths = request.paths;
  if (!request.path.empty()) paths.push_back(request.path);
  invocation.paths = TRY(repository.select(paths));
  return invocation;
}

Result<Changes> read_patch(const Repository& repository, Invocation invocation, const PageRequest& request,
                           bool has_message) {
  invocation.arguments.insert(invocation.arguments.begin() + 1,
                              {"--patch", fmt::format("--unified={}", request.context_lines)});
  const auto is_readable = [](const ChangedFile& file) {
    return is_utf8(file.path) && is_utf8(file.old_path);
  };
  for (bool escape_high_bytes = false;; escape_high_bytes = true) {
    const Output output = TRY(repository.run(invocation));
    std::string_view text = output.text;
    Changes changes{.text = has_message ? take_message(text) : "", .cut = output.cut};
    std::vector<ChangedFile> records = take_raw_records(text);
    if (!escape_high_bytes && !std::ranges::all_of(records, is_readable)) {
      invocation.settings.emplace_back("core.quotePath=true");
      continue;
    }
    // A NUL ends the records. Where it is missing, the output was cut among them.
    text = text.starts_with('\0') ? text.substr(1) : "";
    const size_t start = changes.text.size();
    changes.text += text;
    locate_files(changes, std::move(records), start, escape_high_bytes);
    return changes;
  }
}

Result<Changes> read_summary(const Repository& repository, Invocation invocation) {
  invocation.arguments.insert(invocation.arguments.begin() + 1, "--numstat");
  invocation.max_output = max_git_output;
  const Output output = TRY(repository.run(invocation));
  std::string_view text = output.text;
  Changes changes{.text = take_message(text), .cut = output.cut};
  for (ChangedFile& file : take_raw_records(text)) {
    // ADDED, REMOVED and the path, or for a rename no path and then two more records.
    const auto counts = split(take_until(text, '\0').value_or(""), '\t');
    if (counts.size() < 3) break;
    for (int names = file.old_path.empty() ? 0 : 2; names > 0; --names) take_until(text, '\0');
    file.binary = counts[0] == "-";
    file.begin = changes.text.size();
    changes.text += fmt::format(
        "{} {}{} ({})\n", file.status, file.old_path.empty() ? "" : quote_name(file.old_path) + " -> ",
        quote_name(file.path), file.binary ? "binary" : fmt::format("+{} -{}", counts[0], counts[1]));
    file.end = changes.text.size();
    changes.files.push_back(std::move(file));
  }
  return changes;
}

Result<Changes> keep_page(Changes changes, const PageRequest& request) {
  const auto offset = static_cast<size_t>(request.offset);
  if (changes.cut && offset >= changes.text.size()) {
    return fail(Code::output_too_large, "Too many files have changed. Name some of them in `paths`.");
  }
  if (offset > changes.text.size()) {
    return fail(Code::invalid_argument,
                "`offset` is {}, and there are now only {} bytes. Start again from 0.", offset,
                changes.text.size());
  }
  const size_t end = offset + page_length(changes, offset, request.max_bytes);
  std::erase_if(changes.files,
                [&](const ChangedFile& file) { return file.end <= offset || file.begin >= end; });
  changes.cut = changes.cut || end < changes.text.size();
  changes.text = changes.text.substr(offset, end - offset);
  if (!is_utf8(changes.text)) {
    changes.warnings.emplace_back("Bytes that are not UTF-8 are shown as U+FFFD, so this text is not exact.");
  }
  return changes;
}

void shorten_page(Changes& page, size_t offset, size_t max_bytes) {
  Changes alone{.text = page.text};
  for (const ChangedFile& file : page.files) alone.files.push_back({.end = file.end - offset});
  page.text.resize(page_length(alone, 0, max_bytes));
  std::erase_if(page.files, [&](const ChangedFile& file) { return file.begin >= offset + page.text.size(); });
  page.cut = true;
}

}  // namespace cordon::git
