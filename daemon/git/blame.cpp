#include "git/blame.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "git/commits.h"
#include "git/filters.h"

namespace cordon::git {
namespace {

constexpr size_t max_blamed_line_bytes = 4 * kib;
constexpr size_t max_blamed_bytes = 256 * kib;

/// Git describes a commit only the first time that it names it.
using KnownCommits = std::map<std::string_view, BlamedLine>;

void read_blame_detail(std::string_view detail, BlamedLine& line) {
  const auto key = take_until(detail, ' ');
  if (key == "author") line.author = shorten_field(detail);
  if (key == "author-mail" && detail.size() >= 2)
    line.author_mail = shorten_field(detail.substr(1, detail.size() - 2));
  if (key == "author-time") line.author_time = parse_integer<int64_t>(detail).value_or(0);
  if (key == "summary") line.summary = shorten_field(detail);
}

/// Follows git-blame(1), "The Porcelain Format".
std::optional<BlamedLine> take_blamed_line(std::string_view& text, KnownCommits& commits) {
  const auto header = split(take_until(text, '\n').value_or(""), ' ');
  if (header.size() < 3) return std::nullopt;
  BlamedLine& known = commits[header[0]];
  while (const auto detail = take_until(text, '\n')) {
    if (!detail->starts_with('\t')) {
      read_blame_detail(*detail, known);
      continue;
    }
    BlamedLine line = known;
    line.commit = header[0];
    line.original_line = parse_integer<int64_t>(header[1]).value_or(0);
    line.line = parse_integer<int64_t>(header[2]).value_or(0);
    line.content = detail->substr(1);
    if (line.content.ends_with('\r')) line.content.pop_back();
    if (line.line == 1 && line.content.starts_with("\xEF\xBB\xBF")) line.content.erase(0, 3);
    return line;
  }
  return std::nullopt;
}

Result<> read_blamed_lines(const Output& output, int64_t max_lines, Blame& blame) {
  KnownCommits commits;
  std::string_view text = output.text;
  size_t bytes = 0;
  bool shortened = false;
  bool all_utf8 = true;
  while (std::ssize(blame.lines) < max_lines && bytes < max_blamed_bytes) {
    auto line = take_blamed_line(text, commits);
    if (!line) break;
    if (line->content.contains('\0')) {
      return fail(Code::binary_file, "{} is binary or UTF-16, so git cannot blame its lines. Use git_log.",
                  excerpt(blame.path));
    }
    if (line->content.size() > max_blamed_line_bytes) {
      line->content = std::string(utf8_prefix(line->content, max_blamed_line_bytes)) + "...";
      shortened = true;
    }
    all_utf8 = all_utf8 && is_utf8(line->content);
    bytes += line->content.size() + line->summary.size();
    blame.lines.push_back(std::move(*line));
  }
  blame.more = output.cut || !text.empty();
  if (blame.more && blame.lines.empty()) {
    return fail(Code::output_too_large, "The first of these lines is longer than {} MiB.",
                max_git_output / mib);
  }
  if (shortened) blame.warnings.push_back(fmt::format("Lines are cut at {} bytes.", max_blamed_line_bytes));
  if (!all_utf8) blame.warnings.emplace_back("Bytes that are not UTF-8 are shown as U+FFFD.");
  return {};
}

/// A file in the work tree is opened first, so that it meets the same rules as in read_file.
/// Gives the revision to blame, which for a secret is the last commit.
Result<std::string> find_blamed(const Repository& repository, const BlameRequest& request, Blame& blame) {
  if (!request.rev.empty()) {
    blame.path = TRY(repository.resolve(request.path));
    return request.rev;
  }
  const auto path = TRY(repository.workspace().parse_path(request.path));
  const auto file = TRY(repository.workspace().open_file(path));
  blame.path = file.resolved;
  const Result<> checked = repository.classes().check_read(file.resolved, file.fd.get());
  if (checked) return "";
  if (checked.error().code != Code::permission_required) return std::unexpected(checked.error());
  blame.warnings.push_back(checked.error().message + ", so these are its lines in HEAD.");
  return "HEAD";
}

}  // namespace

Result<Blame> read_blame(const Repository& repository, const BlameRequest& request) {
  if (request.end_line && *request.end_line < request.start_line) {
    return fail(Code::invalid_argument, "end_line {} is before start_line {}.", *request.end_line,
                request.start_line);
  }
  Blame blame;
  const std::string rev = TRY(find_blamed(repository, request, blame));
  // One line more than is wanted tells whether the file goes on.
  const int64_t last = std::min(request.start_line + request.max_lines, request.end_line.value_or(INT64_MAX));
  Invocation invocation{.arguments = {"blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file",
                                      fmt::format("-L{},{}", request.start_line, last)},
                        .paths = {blame.path}};
  if (rev.empty()) {
    invocation.settings = TRY(settings_without_filters(repository));
  } else {
    invocation.arguments.push_back(TRY(parse_commit(rev)));
  }

  const auto output = repository.run(invocation);
  if (output) {
    TRY(read_blamed_lines(*output, request.max_lines, blame));
    return blame;
  }
  const std::string& complaint = output.error().message;
  if (complaint.ends_with(" has only 0 lines")) return blame;
  if (const size_t at = complaint.rfind(" has only "); at != std::string::npos) {
    return fail(Code::invalid_argument, "start_line is {}, and {}{}.", request.start_line,
                excerpt(blame.path), complaint.substr(at));
  }
  if (!repository.has_no_commit()) return std::unexpected(output.error());
  blame.warnings.emplace_back("The branch has no commit yet.");
  return blame;
}

}  // namespace cordon::git
