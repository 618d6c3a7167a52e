#include "git/diff.h"

#include <algorithm>
#include <future>

#include "base/path.h"
#include "base/text.h"
#include "git/filters.h"
#include "git/untracked.h"
#include "workspace/root/patch_lock.h"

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

/// The tracked secrets that `paths` select.
std::vector<std::string> secrets_among(const Repository& repository, const std::vector<std::string>& paths) {
  std::vector<std::string> secrets = repository.secrets().tracked();
  std::erase_if(secrets, [&](const std::string& secret) {
    const auto selects = [&](const std::string& path) { return path == "." || is_within(secret, path); };
    return !paths.empty() && std::ranges::none_of(paths, selects);
  });
  return secrets;
}

}  // namespace

Result<Changes> read_diff(const Repository& repository, const DiffRequest& request) {
  Invocation invocation = TRY(listing_changes(repository, "diff", request));
  const auto lock = workspace::PatchLock::shared(repository.workspace());
  invocation.excluded = secrets_among(repository, invocation.paths);
  std::future<Result<Output>> untracked;
  if (request.include_untracked && (request.unstaged || !request.staged)) {
    untracked = std::async(std::launch::async, [&] {
      return repository.run(
          {.arguments = {"ls-files", "-z", "--others", "--exclude-standard"}, .paths = invocation.paths});
    });
  }
  Changes changes = TRY(read_tracked_changes(repository, invocation, request));
  if (const size_t count = invocation.excluded.size(); count > 0) {
    changes.warnings.push_back(fmt::format("Left out: {} is a secret file{}",
                                           excerpt(invocation.excluded.front()),
                                           count == 1 ? "" : fmt::format(", and so are {} more", count - 1)));
  }
  if (untracked.valid() && !changes.cut) {
    const Output names = TRY(untracked.get());
    changes.cut = names.cut;
    append_untracked(repository, names.text, request.bytes_needed(), changes);
  }
  return keep_page(std::move(changes), request);
}

}  // namespace cordon::git
