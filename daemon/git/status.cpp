#include "git/status.h"

#include "base/path.h"
#include "base/text.h"
#include "git/filters.h"
#include "workspace/root/patch_lock.h"

namespace cordon::git {
namespace {

// The formats are those of git-status(1), "Porcelain Format Version 2".

void read_status_header(std::string_view header, Status& status) {
  const auto key = take_until(header, ' ');
  if (key == "branch.oid" && header != "(initial)") status.head = header;
  if (key == "branch.head" && header != "(detached)") status.branch = header;
  if (key == "branch.upstream") status.upstream = header;
  if (key == "branch.ab" && header.starts_with('+')) {
    status.ahead = parse_integer<int64_t>(take_until(header, ' ').value_or("+").substr(1)).value_or(0);
    status.behind = -parse_integer<int64_t>(header).value_or(0);
  }
}

/// How many fields come before the path in each kind of entry.
size_t fields_before_path(char kind) {
  return kind == '1' ? 8 : kind == '2' ? 9 : kind == 'u' ? 10 : 1;
}

Status parse_status(std::string_view text, std::string_view prefix, const StatusRequest& request) {
  const auto letter = [](char c) { return c == '.' ? ' ' : c; };
  Status status;
  while (auto record = take_until(text, '\0')) {
    if (record->size() < 3) continue;
    const char kind = record->front();
    if (kind == '#') {
      read_status_header(record->substr(2), status);
      continue;
    }
    StatusEntry entry{.index = '?', .worktree = '?'};
    if (kind != '?' && record->size() > 3)
      entry = {.index = letter((*record)[2]), .worktree = letter((*record)[3])};
    for (size_t i = 0; i < fields_before_path(kind); ++i) take_until(*record, ' ');
    const auto original = kind == '2' ? take_until(text, '\0') : std::nullopt;
    if (!is_within(*record, prefix)) continue;
    if (status.total++ < request.skip || std::ssize(status.entries) == request.max_entries) continue;
    entry.path = relative_to(*record, prefix);
    if (original && is_within(*original, prefix)) entry.original_path = relative_to(*original, prefix);
    status.entries.push_back(std::move(entry));
  }
  return status;
}

}  // namespace

Result<Status> read_status(const Repository& repository, const StatusRequest& request) {
  Invocation invocation{.arguments = {"status", "--porcelain=v2", "-z", "--branch", "--ahead-behind",
                                      "--renames", request.include_untracked ? "-uall" : "-uno"}};
  invocation.paths = TRY(repository.select({&request.path, 1}));
  invocation.settings = TRY(settings_without_filters(repository));
  const auto lock = workspace::PatchLock::shared(repository.workspace());
  const Output output = TRY(repository.run(invocation));
  if (output.cut) {
    return fail(Code::output_too_large,
                "The status is longer than {} MiB. Name a narrower path, or set include_untracked to false.",
                max_git_output / mib);
  }
  return parse_status(output.text, repository.prefix(), request);
}

}  // namespace cordon::git
