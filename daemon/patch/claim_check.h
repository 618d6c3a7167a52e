#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "history/change.h"
#include "history/refusal.h"
#include "ops/claims/registry.h"
#include "patch/parse/syntax.h"
#include "patch/path_rules.h"

namespace cordon::patch {

/// Keeps one patch, which carries `claim_id` or none, from the paths that other claims hold.
class ClaimCheck {
 public:
  ClaimCheck(const workspace::Workspace& workspace, claims::Snapshot claims, std::string_view claim_id)
      : workspace_(workspace), claims_(std::move(claims)), claim_id_(claim_id) {}

  /// By the paths that it names, so that nobody mends a hunk or asks for a permission in vain.
  std::expected<void, history::Refusal> admit(const Patch& patch, const GuardedTree& tree) const;
  /// By the files that it really changes.
  std::expected<void, history::Refusal> admit(const history::Transaction& transaction,
                                              std::vector<std::string>& warnings) const;

 private:
  /// Gives the warnings.
  std::expected<std::vector<std::string>, history::Refusal> judge(
      const std::vector<std::string>& paths) const;

  const workspace::Workspace& workspace_;
  claims::Snapshot claims_;
  std::string_view claim_id_;
};

}  // namespace cordon::patch
