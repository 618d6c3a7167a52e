// git_status, git_diff, git_log, git_show and git_blame.

#include <fcntl.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "base/text.h"
#include "git/blame.h"
#include "git/commits.h"
#include "git/diff.h"
#include "git/status.h"
#include "settings/settings.h"
#include "tools/coding/catalog.h"
#include "tools/declare/bound.h"
#include "workspace/root/nearest.h"
#include "workspace/tree/path_classes.h"

namespace cordon::tools {
namespace {

/// Git takes its counts and line numbers as C ints.
constexpr int64_t max_git_count = 1'000'000'000;

/// What the five results share. With no repository, the other fields are there but empty.
struct GitResult : ToolResult {
  bool is_repo = true;
  bool truncated = false;

  /// Marks it as cut short, and has the same call go on from `position`.
  void continue_at(NextAction again, std::string_view argument, int64_t position) {
    truncated = true;
    next_action = std::move(again).with(argument, position);
  }

  TextBlocks with_ending(std::string text) const {
    if (!is_repo) return {"The workspace is not in a Git repository."};
    return text_blocks(std::move(text), next_action ? "[Truncated: there is more.]" : "");
  }

  static void declare(Fields<GitResult>& fields) {
    fields.add("is_repo", &GitResult::is_repo).add("truncated", &GitResult::truncated);
  }
};

/// Git gives nothing for a misspelt path, just as for one with no changes.
void warn_of_missing_paths(ToolResult& result, const Call& call) {
  constexpr size_t most_checked = 5;
  StringList paths;
  if (const auto* list = call.arguments.if_contains("paths")) detail::read_into(paths, *list);
  if (const auto* one = call.arguments.if_contains("path")) detail::read_into(paths.emplace_back(), *one);
  const workspace::Workspace& workspace = call.engines.workspace;
  for (const std::string& text : std::span(paths).last(std::min(paths.size(), most_checked))) {
    const auto path = workspace.parse_path(text);
    if (!path || sandbox::open_beneath(workspace.root().fd(), path->str(), O_PATH | O_NOFOLLOW) ||
        errno != ENOENT)
      continue;
    result.warnings.push_back(fmt::format(
        "{} does not exist{}.{}", excerpt(text), text.contains('*') ? ", and is not taken as a glob" : "",
        workspace::nearest_advice(workspace::nearest_path(workspace, path->str()))));
  }
}

/// Runs `Read`, and makes the result `R` of what it gives.
template <class R, class Request, auto Read>
Outcome<R> handle_git_tool(const Request& request, const Call& call) {
  if (call.engines.settings.git == settings::GitAccess::hidden) {
    return fail(Code::permission_denied,
                "The operator has hidden the repository with --git hidden, from the git tools and from "
                "commands. Work with the files as they are.");
  }
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const ShortageWatch shortage;
  const auto repository =
      git::Repository::open(call.engines.workspace, git::confined(call.engines.gate, call.engines.launcher),
                            classes, call.cancelled);
  const auto read = [&] {
    if constexpr (std::is_same_v<Request, git::StatusRequest>) {
      return Read(*repository, request, call.engines.status_memory);
    } else {
      return Read(*repository, request);
    }
  };
  typename decltype(read())::value_type value;
  if (repository) value = TRY(read());
  TRY(shortage.check());
  R result(request, call, std::move(value));
  result.is_repo = repository.has_value();
  if (repository && result.is_empty()) warn_of_missing_paths(result, call);
  if (!repository && !repository.error().empty()) result.warnings.push_back(repository.error());
  return result;
}

std::string branch_line(const git::Status& status) {
  std::string line = status.branch.empty() ? "HEAD is detached" : "On branch " + visible(status.branch);
  line += status.head.empty() ? ", with no commit yet" : " at " + status.head;
  if (status.upstream.empty()) return line;
  return fmt::format("{}, {} ahead of and {} behind {}", line, status.ahead, status.behind,
                     visible(status.upstream));
}

void status_entry_fields(Fields<git::StatusEntry>& fields) {
  using git::StatusEntry;
  fields.add("path", &StatusEntry::path)
      .add_or_null("original_path", &StatusEntry::original_path)
      .add("index_status", [](const StatusEntry& entry) { return std::string_view(&entry.index, 1); })
      .add("worktree_status", [](const StatusEntry& entry) { return std::string_view(&entry.worktree, 1); });
}

void git_status_fields(Fields<git::Status>& fields) {
  fields.add("clean", [](const git::Status& status) { return status.total == 0; })
      .add_or_null("branch", &git::Status::branch)
      .add_or_null("head", &git::Status::head)
      .add_or_null("upstream", &git::Status::upstream)
      .add("ahead", &git::Status::ahead)
      .add("behind", &git::Status::behind)
      .add("entries", &git::Status::entries, status_entry_fields);
}

struct StatusResult : GitResult {
  StatusResult(const git::StatusRequest& request, const Call& call, git::Status read)
      : status(std::move(read)), skip(request.skip) {
    const int64_t seen = request.skip + std::ssize(status.entries);
    if (seen < status.total) continue_at(call.again(), "skip", seen);
  }

  git::Status status;
  int64_t skip;

  bool is_empty() const { return status.total == 0; }

  bool shrink(double share, NextAction again) {
    if (!keep_share(status.entries, share)) return false;
    continue_at(std::move(again), "skip", skip + std::ssize(status.entries));
    return true;
  }

  static void declare(Fields<StatusResult>& fields) {
    fields.include(&StatusResult::status, git_status_fields).include(GitResult::declare);
  }

  TextBlocks to_text() const {
    std::string text = branch_line(status) + (status.total == 0 ? "\nNo changes." : "");
    for (const git::StatusEntry& entry : status.entries) {
      text += fmt::format("\n{}{} {}{}", entry.index, entry.worktree,
                          entry.original_path.empty() ? "" : git::quote_name(entry.original_path) + " -> ",
                          git::quote_name(entry.path));
    }
    return with_ending(std::move(text));
  }
};

void changed_file_fields(Fields<git::ChangedFile>& fields) {
  fields.add("path", &git::ChangedFile::path)
      .add("status", &git::ChangedFile::status)
      .add("binary", &git::ChangedFile::binary)
      .add_if_set("old_path", &git::ChangedFile::old_path);
}

/// One page of a text that describes changed files.
struct ChangesResult : GitResult {
  ChangesResult(const git::PageRequest& request, const Call& call, git::Changes changes)
      : page(std::move(changes.text)), files(std::move(changes.files)), offset(request.offset) {
    warnings = std::move(changes.warnings);
    const int64_t end = request.offset + std::ssize(page);
    if (changes.cut && end <= static_cast<int64_t>(git::max_git_output)) {
      continue_at(call.again(), "offset", end);
    } else if (changes.cut) {
      truncated = true;
      warnings.emplace_back("There is more, but pages end here. Name fewer files in `paths`.");
    }
  }

  std::string page;
  std::vector<git::ChangedFile> files;
  int64_t offset;

  bool is_empty() const { return files.empty(); }

  bool shrink(double share, NextAction again) {
    const size_t size = page.size();
    git::Changes shorter{std::move(page), std::move(files)};
    git::shorten_page(shorter, offset, share_of(size, share));
    page = std::move(shorter.text);
    files = std::move(shorter.files);
    continue_at(std::move(again), "offset", offset + std::ssize(page));
    return page.size() < size;
  }
};

struct DiffResult : ChangesResult {
  DiffResult(const git::DiffRequest& request, const Call& call, git::Changes changes)
      : ChangesResult(request, call, std::move(changes)), has_staged(request.staged) {}

  bool has_staged;

  static void declare(Fields<DiffResult>& fields) {
    fields.add("diff", &DiffResult::page)
        .add("files", &DiffResult::files, changed_file_fields)
        .include(GitResult::declare);
  }

  TextBlocks to_text() const {
    if (!page.empty()) return with_ending(page);
    if (has_staged) return with_ending("No changes.");
    return with_ending(
        "No unstaged changes. Set staged to see those that are staged. git_status lists untracked files.");
  }
};

struct ShowResult : ChangesResult {
  ShowResult(const git::ShowRequest& request, const Call& call, git::Changes changes)
      : ChangesResult(request, call, std::move(changes)), rev(request.rev) {}

  std::string rev;

  static void declare(Fields<ShowResult>& fields) {
    fields.add("content", &ShowResult::page)
        .add("files", &ShowResult::files, changed_file_fields)
        .add("rev", &ShowResult::rev)
        .include(GitResult::declare);
  }

  TextBlocks to_text() const { return with_ending(page.empty() ? "Nothing to show." : page); }
};

void commit_fields(Fields<git::Commit>& fields) {
  fields.add("hash", &git::Commit::hash)
      .add("short_hash", &git::Commit::short_hash)
      .add("author_name", &git::Commit::author_name)
      .add("author_email", &git::Commit::author_email)
      .add("author_date", &git::Commit::author_date)
      .add("subject", &git::Commit::subject);
}

struct LogResult : GitResult {
  LogResult(const git::LogRequest& request, const Call& call, git::Log log)
      : ref(request.ref), commits(std::move(log.commits)), skip(request.skip) {
    if (log.more) continue_at(call.again(), "skip", request.skip + std::ssize(commits));
  }

  std::string ref;
  std::vector<git::Commit> commits;
  int64_t skip;

  bool is_empty() const { return commits.empty(); }

  bool shrink(double share, NextAction again) {
    if (!keep_share(commits, share)) return false;
    continue_at(std::move(again), "skip", skip + std::ssize(commits));
    return true;
  }

  static void declare(Fields<LogResult>& fields) {
    fields.add("ref", &LogResult::ref)
        .add("commits", &LogResult::commits, commit_fields)
        .include(GitResult::declare);
  }

  TextBlocks to_text() const {
    std::string text = commits.empty() ? "No commits." : "";
    for (const git::Commit& commit : commits) {
      text += fmt::format("{} {} {} <{}> {}\n", commit.short_hash, commit.author_date,
                          visible(commit.author_name), visible(commit.author_email), visible(commit.subject));
    }
    return with_ending(std::move(text));
  }
};

void blamed_line_fields(Fields<git::BlamedLine>& fields) {
  using git::BlamedLine;
  fields.add("commit", &BlamedLine::commit)
      .add("original_line", &BlamedLine::original_line)
      .add("line", &BlamedLine::line)
      .add("author", &BlamedLine::author)
      .add("author_mail", &BlamedLine::author_mail)
      .add("author_time", &BlamedLine::author_time)
      .add("summary", &BlamedLine::summary)
      .add("content", &BlamedLine::content);
}

struct BlameResult : GitResult {
  BlameResult(const git::BlameRequest& request, const Call& call, git::Blame blame)
      : path(blame.path.empty() ? request.path : blame.path), lines(std::move(blame.lines)) {
    warnings = std::move(blame.warnings);
    if (blame.more) continue_at(call.again(), "start_line", lines.back().line + 1);
  }

  std::string path;
  std::vector<git::BlamedLine> lines;

  bool is_empty() const { return lines.empty(); }

  bool shrink(double share, NextAction again) {
    if (!keep_share(lines, share)) return false;
    continue_at(std::move(again), "start_line", lines.back().line + 1);
    return true;
  }

  static void declare(Fields<BlameResult>& fields) {
    fields.add("path", &BlameResult::path)
        .add("lines", &BlameResult::lines, blamed_line_fields)
        .include(GitResult::declare);
  }

  TextBlocks to_text() const {
    std::string text = lines.empty() ? "No lines." : "";
    std::string_view previous;
    for (const git::BlamedLine& line : lines) {
      if (std::exchange(previous, line.commit) != line.commit) {
        text += fmt::format("{:.12} {} {} <{}> {}\n", line.commit, format_time(line.author_time),
                            visible(line.author), visible(line.author_mail), visible(line.summary));
      }
      text += fmt::format("{:6}\t{}\n", line.line, line.content);
    }
    return with_ending(std::move(text));
  }
};

template <class Request>
Declaration<Request>& with_page_arguments(Declaration<Request>& tool) {
  return tool.arg("path", &Request::path)
      .arg("paths", &Request::paths)
      .arg("context_lines", &Request::context_lines, "", {.max = 10000})
      .arg("max_bytes", &Request::max_bytes, "", {.min = 1, .max = mib, .is_limit = true})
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
      .arg("max_entries", &Request::max_entries, "", {.min = 1, .max = 10000, .is_limit = true})
      .arg("skip", &Request::skip)
      .handle(handle_git_tool<StatusResult, Request, git::read_status>);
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
      .handle(handle_git_tool<DiffResult, Request, git::read_diff>);
}

Tool git_log_tool() {
  using Request = git::LogRequest;
  return Declaration<Request>({.name = "git_log",
                               .title = "Git log",
                               .description = "Commits, newest first.",
                               .annotations = reads_only})
      .arg("path", &Request::path)
      .arg("ref", &Request::ref, "A revision or a range")
      .arg("max_count", &Request::max_count, "", {.min = 1, .max = 1000, .is_limit = true})
      .arg("skip", &Request::skip, "", {.max = max_git_count})
      .handle(handle_git_tool<LogResult, Request, git::read_log>);
}

Tool git_show_tool() {
  using Request = git::ShowRequest;
  Declaration<Request> tool({.name = "git_show",
                             .title = "Git show",
                             .description = "A commit with its diff, or with rev=REV:PATH a file as it was.",
                             .annotations = reads_only});
  return with_page_arguments(tool.arg("rev", &Request::rev))
      .arg("include_diff", &Request::include_diff)
      .handle(handle_git_tool<ShowResult, Request, git::read_revision>);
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
      .arg("max_lines", &Request::max_lines, "", {.min = 1, .max = 5000, .is_limit = true})
      .handle(handle_git_tool<BlameResult, Request, git::read_blame>);
}

}  // namespace

std::vector<Tool> git_tools() {
  return {git_status_tool(), git_diff_tool(), git_log_tool(), git_show_tool(), git_blame_tool()};
}

}  // namespace cordon::tools
