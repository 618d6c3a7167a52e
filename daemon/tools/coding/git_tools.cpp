#include "base/clock.h"
#include "base/shortage.h"
#include "base/text.h"
#include "git/blame.h"
#include "git/diff.h"
#include "git/log.h"
#include "git/show.h"
#include "git/status.h"
#include "settings/settings.h"
#include "tools/coding/catalog.h"
#include "workspace/tree/path_classes.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

/// Git takes its counts and line numbers as C ints.
constexpr int64_t max_git_count = 1'000'000'000;

json::value string_or_null(const std::string& text) {
  return text.empty() ? json::value() : json::value(text);
}

/// Marks a result as cut short, and has the same call go on from `position`.
void continue_git_call(Success& success, const Call& call, std::string tool, std::string_view argument,
                       int64_t position) {
  success.fields["truncated"] = true;
  success.text.emplace_back("[Truncated: there is more.]");
  success.next_action = NextAction{std::move(tool), call.arguments};
  success.next_action->arguments[argument] = position;
}

/// Runs `Read` and words its result with `Present`. With no repository, the result has empty fields.
template <class Request, class Value, Result<Value> (*Read)(const git::Repository&, const Request&),
          auto Present>
Outcome handle_git_tool(const Request& request, const Call& call) {
  if (call.engines.settings.git == settings::GitAccess::hidden) {
    return fail(Code::permission_denied,
                "The operator has hidden the repository with --git hidden, from the git tools and from "
                "commands. Work with the files as they are.");
  }
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  git::Secrets secrets{.tracked = [&] { return classes.tracked_secrets(); },
                       .read_check = [&](const std::string& resolved,
                                         int file) { return classes.check_read(resolved, file); }};
  const ShortageWatch shortage;
  const auto repository = git::Repository::open(call.engines.workspace, call.engines.launcher,
                                                std::move(secrets), call.cancelled);
  Value value;
  if (repository) value = TRY(Read(*repository, request));
  TRY(shortage.check());
  Success success = Present(request, call, std::move(value));
  success.fields["is_repo"] = repository.has_value();
  success.fields.emplace("truncated", false);
  if (!repository) {
    success.text = {"The workspace is not in a Git repository."};
    if (!repository.error().empty()) success.warnings.push_back(repository.error());
  }
  return success;
}

std::string branch_line(const git::Status& status) {
  std::string line = status.branch.empty() ? "HEAD is detached" : "On branch " + visible(status.branch);
  line += status.head.empty() ? ", with no commit yet" : " at " + status.head;
  if (status.upstream.empty()) return line;
  return fmt::format("{}, {} ahead of and {} behind {}", line, status.ahead, status.behind,
                     visible(status.upstream));
}

Success present_status(const git::StatusRequest& request, const Call& call, const git::Status& status) {
  std::string text = branch_line(status) + (status.total == 0 ? "\nNo changes." : "");
  json::array entries;
  for (const git::StatusEntry& entry : status.entries) {
    entries.push_back(json::object{{"path", entry.path},
                                   {"original_path", string_or_null(entry.original_path)},
                                   {"index_status", std::string(1, entry.index)},
                                   {"worktree_status", std::string(1, entry.worktree)}});
    text += fmt::format("\n{}{} {}{}", entry.index, entry.worktree,
                        entry.original_path.empty() ? "" : git::quote_name(entry.original_path) + " -> ",
                        git::quote_name(entry.path));
  }
  Success success{.fields = {{"clean", status.total == 0},
                             {"branch", string_or_null(status.branch)},
                             {"head", string_or_null(status.head)},
                             {"upstream", string_or_null(status.upstream)},
                             {"ahead", status.ahead},
                             {"behind", status.behind}},
                  .text = {std::move(text)}};
  success.fields["entries"] = std::move(entries);
  const int64_t seen = request.skip + std::ssize(status.entries);
  if (seen < status.total) continue_git_call(success, call, "git_status", "skip", seen);
  return success;
}

Success present_changes(const git::PageRequest& request, const Call& call, git::Changes changes,
                        std::string tool, std::string_view field) {
  json::array files;
  for (const git::ChangedFile& file : changes.files) {
    json::object entry{{"path", file.path}, {"status", file.status}, {"binary", file.binary}};
    if (!file.old_path.empty()) entry["old_path"] = file.old_path;
    files.push_back(std::move(entry));
  }
  const int64_t end = request.offset + std::ssize(changes.text);
  Success success{.warnings = std::move(changes.warnings)};
  success.fields[field] = changes.text;
  success.fields["files"] = std::move(files);
  success.text.push_back(changes.text.empty() ? "Nothing to show." : std::move(changes.text));
  if (changes.cut && end <= static_cast<int64_t>(git::max_git_output)) {
    continue_git_call(success, call, std::move(tool), "offset", end);
  } else if (changes.cut) {
    success.fields["truncated"] = true;
    success.warnings.emplace_back("There is more, but pages end here. Name fewer files in `paths`.");
  }
  return success;
}

Success present_diff(const git::DiffRequest& request, const Call& call, git::Changes changes) {
  const bool empty = changes.text.empty();
  Success success = present_changes(request, call, std::move(changes), "git_diff", "diff");
  if (empty) success.text = {request.staged ? "No changes." : "No unstaged changes."};
  return success;
}

Success present_revision(const git::ShowRequest& request, const Call& call, git::Changes changes) {
  Success success = present_changes(request, call, std::move(changes), "git_show", "content");
  success.fields["rev"] = request.rev;
  return success;
}

Success present_log(const git::LogRequest& request, const Call& call, const git::Log& log) {
  std::string text;
  json::array commits;
  for (const git::Commit& commit : log.commits) {
    commits.push_back(json::object{{"hash", commit.hash},
                                   {"short_hash", commit.short_hash},
                                   {"author_name", commit.author_name},
                                   {"author_email", commit.author_email},
                                   {"author_date", commit.author_date},
                                   {"subject", commit.subject}});
    text += fmt::format("{} {} {} <{}> {}\n", commit.short_hash, commit.author_date,
                        visible(commit.author_name), visible(commit.author_email), visible(commit.subject));
  }
  Success success{.text = {text.empty() ? "No commits." : std::move(text)}};
  success.fields["ref"] = request.ref;
  success.fields["commits"] = std::move(commits);
  if (log.more) continue_git_call(success, call, "git_log", "skip", request.skip + std::ssize(log.commits));
  return success;
}

Success present_blame(const git::BlameRequest& request, const Call& call, git::Blame blame) {
  std::string text;
  json::array lines;
  std::string_view previous;
  for (const git::BlamedLine& line : blame.lines) {
    lines.push_back(json::object{{"commit", line.commit},
                                 {"original_line", line.original_line},
                                 {"line", line.line},
                                 {"author", line.author},
                                 {"author_mail", line.author_mail},
                                 {"author_time", line.author_time},
                                 {"summary", line.summary},
                                 {"content", line.content}});
    if (std::exchange(previous, line.commit) != line.commit) {
      text += fmt::format("{:.12} {} {} <{}> {}\n", line.commit, format_time(line.author_time),
                          visible(line.author), visible(line.author_mail), visible(line.summary));
    }
    text += fmt::format("{:6}\t{}\n", line.line, line.content);
  }
  Success success{.text = {text.empty() ? "No lines." : std::move(text)},
                  .warnings = std::move(blame.warnings)};
  success.fields["path"] = blame.path.empty() ? request.path : blame.path;
  success.fields["lines"] = std::move(lines);
  if (blame.more) continue_git_call(success, call, "git_blame", "start_line", blame.lines.back().line + 1);
  return success;
}

template <class Request>
Declaration<Request>& with_page_arguments(Declaration<Request>& tool) {
  return tool.arg("path", &Request::path)
      .arg("paths", &Request::paths)
      .arg("context_lines", &Request::context_lines, "", {.max = 10000})
      .arg("max_bytes", &Request::max_bytes, "", {.min = 1, .max = mib})
      .arg("offset", &Request::offset, "", {.max = git::max_git_output});
}

Tool git_status_tool() {
  using Request = git::StatusRequest;
  return Declaration<Request>({.name = "git_status",
                               .title = "Git status",
                               .description = "The branch, and the changed and untracked files.",
                               .annotations = reads_only})
      .arg("path", &Request::path)
      .arg("include_untracked", &Request::include_untracked)
      .arg("max_entries", &Request::max_entries, "", {.min = 1, .max = 10000})
      .arg("skip", &Request::skip)
      .handle(handle_git_tool<Request, git::Status, git::read_status, present_status>);
}

Tool git_diff_tool() {
  using Request = git::DiffRequest;
  Declaration<Request> tool({.name = "git_diff",
                             .title = "Git diff",
                             .description =
                                 "Unstaged changes and untracked files as a unified diff. With staged, "
                                 "all changes since HEAD; add unstaged=false for the index alone.",
                             .annotations = reads_only});
  return with_page_arguments(tool)
      .arg("staged", &Request::staged)
      .arg("unstaged", &Request::unstaged)
      .arg("include_untracked", &Request::include_untracked)
      .handle(handle_git_tool<Request, git::Changes, git::read_diff, present_diff>);
}

Tool git_log_tool() {
  using Request = git::LogRequest;
  return Declaration<Request>({.name = "git_log",
                               .title = "Git log",
                               .description = "Commits, newest first.",
                               .annotations = reads_only})
      .arg("path", &Request::path)
      .arg("ref", &Request::ref, "A revision or a range")
      .arg("max_count", &Request::max_count, "", {.min = 1, .max = 1000})
      .arg("skip", &Request::skip, "", {.max = max_git_count})
      .handle(handle_git_tool<Request, git::Log, git::read_log, present_log>);
}

Tool git_show_tool() {
  using Request = git::ShowRequest;
  Declaration<Request> tool({.name = "git_show",
                             .title = "Git show",
                             .description = "A commit with its diff, or with rev=REV:PATH a file as it was.",
                             .annotations = reads_only});
  return with_page_arguments(tool.arg("rev", &Request::rev))
      .arg("include_diff", &Request::include_diff)
      .handle(handle_git_tool<Request, git::Changes, git::read_revision, present_revision>);
}

Tool git_blame_tool() {
  using Request = git::BlameRequest;
  return Declaration<Request>({.name = "git_blame",
                               .title = "Git blame",
                               .description = "The commit that last changed each line of a file.",
                               .annotations = reads_only})
      .arg("path", &Request::path, "", {.required = true})
      .arg("rev", &Request::rev)
      .arg("start_line", &Request::start_line, "", {.min = 1, .max = max_git_count})
      .arg("end_line", &Request::end_line)
      .arg("max_lines", &Request::max_lines, "", {.min = 1, .max = 5000})
      .handle(handle_git_tool<Request, git::Blame, git::read_blame, present_blame>);
}

}  // namespace

std::vector<Tool> git_tools() {
  return {git_status_tool(), git_diff_tool(), git_log_tool(), git_show_tool(), git_blame_tool()};
}

}  // namespace cordon::tools
