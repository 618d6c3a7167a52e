#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/claims/archive.h"
#include "ops/claims/engine.h"
#include "ops/claims/report.h"
#include "tools/declare/outcome.h"

// The results of the claim tools. `cordon claims` prints the same. A worktree's path is relative to the
// workspace where it lies inside, so that the coding tools can take it.
namespace cordon::tools {

struct ShownClaim : claims::Claim {
  int64_t now_ms = 0;
  /// How many of each kind of entry in its scope are shown.
  size_t most_entries = 0;
};

/// Of the tools that acquire, extend, refresh or release one claim.
struct ClaimAnswer : ToolResult {
  ClaimAnswer(const workspace::Workspace& workspace, const claims::Answer& answer);

  struct Conflict {
    ShownClaim holder;
    claims::Scope overlap;
  };

  claims::Outcome outcome;
  std::string reason;
  std::optional<ShownClaim> claim;
  bool resumed;
  std::vector<Conflict> conflicts;
  std::optional<worktrees::Removal> removal;

  static void declare(Fields<ClaimAnswer>& fields);
  TextBlocks to_text() const;
};

struct ClaimStatus : ToolResult {
  /// With `only`, that one claim with its whole scope. Otherwise long scopes are cut.
  ClaimStatus(const workspace::Workspace& workspace, const claims::Status& status, std::string_view only,
              size_t skipped = 0);

  std::vector<ShownClaim> live;
  std::vector<worktrees::Worktree> kept_worktrees;
  size_t skip;
  /// With those on other pages.
  size_t total = 0;

  bool shrink(double share, NextAction again);

  static void declare(Fields<ClaimStatus>& fields);
  TextBlocks to_text() const;
};

struct ClaimReset : ToolResult {
  explicit ClaimReset(const std::vector<claims::Claim>& ended);

  std::vector<std::string> ended_ids;

  static void declare(Fields<ClaimReset>& fields);
  TextBlocks to_text() const;
};

struct JournalMaintenance : ToolResult, claims::Maintenance {
  explicit JournalMaintenance(claims::Maintenance done) : Maintenance(std::move(done)) {}

  static void declare(Fields<JournalMaintenance>& fields);
  TextBlocks to_text() const;
};

struct ContentionReport : ToolResult {
  explicit ContentionReport(claims::Report given);

  claims::Report report;

  static void declare(Fields<ContentionReport>& fields);
  TextBlocks to_text() const;
};

/// 0, or 1 for a missing claim, 2 for an invalid scope, 3 for a conflict and 4 where set-up is needed.
int exit_status_of(claims::Outcome outcome);

}  // namespace cordon::tools
