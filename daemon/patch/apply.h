// Applying a patch: from its text to a committed change set, or to every reason why it does not apply.

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "history/history.h"
#include "patch/edits.h"
#include "patch/refusal.h"
#include "policy/permission.h"

namespace cordon::patch {

struct Request {
  /// A unified diff, or the "*** Begin Patch" format.
  std::string_view text;
  /// In place of `text`.
  std::optional<std::vector<Edit>> edits;
  /// Of the files that have no byte order mark. Empty for UTF-8.
  std::string encoding;
  /// The folder that the patch's paths start from, relative to the workspace.
  std::string base = ".";
  bool dry_run = false;
  /// The hashes that files must have now. Giving one also lets the patch replace that file.
  std::map<std::string, std::string> expected_sha256;
  /// The same request with the same key is applied once, for as long as the history has it.
  std::string idempotency_key;
  /// The claim under which it changes claimed paths.
  std::string claim_id;
  /// For the history.
  std::string caller;
  /// Touching a secret file takes `secret_files`, and a protected one `protected_path`.
  policy::Permissions permissions;
  /// May be empty. It sees each planned change, under the lock, and an error stops the patch.
  std::function<Result<>(const history::Change&)> check;
  /// Once this is set, the patch is not applied, unless it has begun to write.
  std::stop_token cancelled{};
};

/// Changes every file that the patch names, durably, or none. render() gives the outcome as text. Safe across
/// threads and processes.
Applied apply(const history::History& history, const Request& request);

}  // namespace cordon::patch
