#include "git/diff.h"

#include <future>

#include "base/text.h"
#include "git/filters.h"
#include "git/untracked.h"
#include "workspace/patch_lock.h"

namespace cordon::git {
namespace {

Result<Changes> read_tracked_changes(const Repository& repository, Invocation invocation,
                                     const DiffRequest& request) {
  if (!request.staged && !request.unstaged) return Changes();
  if (request.unstaged) invocation.settings = TRY(settings_without_filters(repository));
  // For a file in conflict, --ours gives an ordinary patch in place of a combined one that nothing applies.
  invocation.arguments.emplace_back(!request.unstaged ? "--cached" : request.staged ? "HEAD" : "--ours");
  auto changes = read_patch(repository, invocation, request, false);
  if (changes || invocation.arguments.back() != "HEAD" || !repository.has_no_commit()) return changes;

  // The empty tree's name depends on the repository's hash function.
  const Output empty_tree = TRY(repository.run({.arguments = {"hash-object", "-t", "tree", "--stdin"}}));
  invocation.arguments.back() = trim(empty_tree.text);
  return read_patch(repository, std::move(invocation), request, false);
}

}  // namespace

Result<Changes> read_diff(const Repository& repository, const DiffRequest& request) {
  const Invocation invocation = TRY(listing_changes(repository, "diff", request));
  const auto lock = workspace::PatchLock::shared(repository.workspace());
  std::future<Result<Output>> untracked;
  if (request.include_untracked && (request.unstaged || !request.staged)) {
    untracked = std::async(std::launch::async, [&] {
      return repository.run(
          {.arguments = {"ls-files", "-z", "--others", "--exclude-standard"}, .paths = invocation.paths});
    });
  }
  Changes changes = TRY(read_tracked_changes(repository, invocation, request));
  if (untracked.valid() && !changes.cut) {
    const Output names = TRY(untracked.get());
    changes.cut = names.cut;
    append_untracked(repository.workspace(), names.text, request.bytes_needed(), changes);
  }
  return keep_page(std::move(changes), request);
}

}  // namespace cordon::git
