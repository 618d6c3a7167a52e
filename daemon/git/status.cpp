#include "git/status.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "git/filters.h"
#include "git/status_memory.h"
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

/// `listed`, if any, gets every path, whatever page is asked for.
Status parse_status(std::string_view text, std::string_view prefix, const StatusRequest& request,
                    std::vector<std::string>* listed) {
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
    if (listed != nullptr) listed->emplace_back(*record);
    if (listed != nullptr && original) listed->emplace_back(*original);
    if (!is_within(*record, prefix)) continue;
    if (status.total++ < request.skip || std::ssize(status.entries) == request.max_entries) continue;
    entry.path = relative_to(*record, prefix);
    if (original && is_within(*original, prefix)) entry.original_path = relative_to(*original, prefix);
    status.entries.push_back(std::move(entry));
  }
  return status;
}

Result<Status> run_status(const Repository& repository, const Invocation& invocation,
                          const StatusRequest& request, std::vector<std::string>* listed = nullptr) {
  const Output output = TRY(repository.run(invocation));
  if (output.cut) {
    return fail(Code::output_too_large,
                "The status is longer than {} MiB. Name a narrower path, or set include_untracked to false.",
                max_git_output / mib);
  }
  return parse_status(output.text, repository.prefix(), request, listed);
}

/// The same question, about only those of its paths that are among `suspects`.
Invocation narrowed(Invocation invocation, const std::vector<std::string>& suspects) {
  const std::string asked = invocation.paths.empty() ? "." : invocation.paths.front();
  if (std::ranges::any_of(suspects, [&](const std::string& path) { return is_within(asked, path); }))
    return invocation;
  invocation.paths.clear();
  for (const std::string& path : suspects) {
    if (is_within(path, asked)) invocation.paths.push_back(path);
  }
  // No paths would mean everything, and this one is never listed.
  if (invocation.paths.empty()) invocation.paths = {".git"};
  return invocation;
}

}  // namespace

Result<Status> read_status(const Repository& repository, const StatusRequest& request, StatusMemory* memory) {
  Invocation invocation{.arguments = {"status", "--porcelain=v2", "-z", "--branch", "--ahead-behind",
                                      "--renames", request.include_untracked ? "-uall" : "-uno"}};
  invocation.paths = TRY(repository.select({&request.path, 1}));
  invocation.settings = TRY(settings_without_filters(repository));
  const auto lock = TRY(workspace::PatchLock::shared(repository.workspace()));
  if (memory == nullptr) return run_status(repository, invocation, request);

  const bool is_whole = invocation.paths.empty() && request.include_untracked;
  if (const auto suspects = memory->suspects(repository)) {
    std::vector<std::string> listed;
    Status status = TRY(run_status(repository, narrowed(invocation, suspects->paths), request, &listed));
    if (suspects->held_for(status.head)) {
      if (is_whole) memory->acquit(*suspects, listed);
      return status;
    }
  }
  auto baseline = is_whole ? StatusMemory::begin(repository) : nullptr;
  std::vector<std::string> listed;
  Status status = TRY(run_status(repository, invocation, request, baseline ? &listed : nullptr));
  if (baseline) memory->remember(std::move(baseline), status.head, listed);
  return status;
}

}  // namespace cordon::git
