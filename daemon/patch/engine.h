#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/change.h"
#include "history/limits.h"
#include "history/report.h"
#include "policy/permission.h"
#include "workspace/root/workspace.h"

namespace cordon::claims {
class Registry;
}
namespace cordon::tree {
class PathClasses;
}

namespace cordon::patch {

struct Request {
  /// In either format.
  std::string_view text;
  /// The folder that the patch's paths start from, relative to the workspace.
  std::string base = ".";
  bool dry_run = false;
  /// The hashes that files must have now. Giving one also lets the patch replace that file.
  std::map<std::string, std::string> expected_sha256;
  /// The same request with the same key is applied once, for as long as the history has it.
  std::string idempotency_key;
  /// The claim under which it changes claimed paths.
  std::string claim_id;
  /// Touching a secret file takes `secret_files`, and a protected one `protected_path`.
  policy::Permissions permissions;
  /// May be empty. It sees each planned change, under the lock, and an error stops the patch.
  std::function<Result<>(const history::Change&)> check;
};

/// A patch that was applied.
struct HistoryEntry {
  history::Report report;
  int64_t time = 0;
  /// The patch that took this one back, if any.
  std::string undone_by;
};

/// What several patches did together.
struct NetChanges {
  /// Each file as the first found it and the last left it, sorted by path.
  std::vector<history::Change> changes;
  /// For a file that was moved, where it was at first.
  std::map<std::string, std::string> moved_from;
};

/// Everything that Cordon writes into a user's files goes through here. Safe across threads and processes.
class Engine {
 public:
  /// Without `classes` it keeps its own, which exempt no secret.
  explicit Engine(const workspace::Workspace& workspace, history::HistoryLimits limits = {},
                  std::shared_ptr<tree::PathClasses> classes = nullptr);

  /// Finishes or rolls back a patch that was interrupted. Every call below does so too. With nothing to do it
  /// looks for three names and takes no lock.
  Result<> recover();

  /// Changes every file that the patch names, durably, or none. render() gives the outcome as text.
  history::Applied apply(const Request& request);

  /// Takes back a patch, as a new patch. An empty `id` means the latest that is not an undo and still stands.
  /// Only a person asks for this, so it may touch secret and protected files. Claims bind it as any patch.
  history::Applied undo(std::string_view id, bool dry_run = false, std::string_view claim_id = "");

  /// Takes back several, given oldest first, as one new patch. Those that are undone already are passed over.
  history::Applied undo_together(std::span<const std::string> ids, std::string_view claim_id = "");

  /// The patch that was applied with this key. Empty if the history has none.
  Result<std::string> find_by_key(std::string_view idempotency_key);
  /// `ids` are given oldest first.
  Result<NetChanges> net_changes(std::span<const std::string> ids);

  /// The latest `count` patches, newest first.
  Result<std::vector<HistoryEntry>> history(size_t count);
  /// What a patch changed, as a unified diff. It holds file text as it is.
  Result<std::string> diff(std::string_view id);

 private:
  const workspace::Workspace& workspace_;
  history::HistoryLimits limits_;
  std::shared_ptr<tree::PathClasses> classes_;
  std::shared_ptr<claims::Registry> claims_;
};

}  // namespace cordon::patch
