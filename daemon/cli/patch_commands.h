#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/error.h"
#include "workspace/root/workspace.h"

// The patch engine from a terminal. Each command reports on stdout and gives the exit status.
namespace cordon::cli {

struct PatchCommand {
  /// "-" is stdin.
  std::string file = "-";
  bool dry_run = false;
  std::map<std::string, std::string> expected_sha256;
  std::string idempotency_key;
  std::string claim_id;
};

struct HistoryCommand {
  /// One patch, or the latest `count` if empty.
  std::string id;
  size_t count = 10;
  /// Leaves out the diffs.
  bool brief = false;
  /// "auto", "always" or "never".
  std::string color = "auto";
};

struct UndoCommand {
  /// Empty for the latest.
  std::string id;
  bool dry_run = false;
  std::string claim_id;
};

Result<int> run_patch(const workspace::Workspace& workspace, const PatchCommand& command, bool json);
Result<int> run_history(const workspace::Workspace& workspace, const HistoryCommand& command, bool json);
Result<int> run_undo(const workspace::Workspace& workspace, const UndoCommand& command, bool json);

}  // namespace cordon::cli
