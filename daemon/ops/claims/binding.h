#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/claims/registry.h"

namespace cordon::claims {

/// What the claims say about one patch.
struct Verdict {
  /// The first path that the patch may not change, and the claim that holds it.
  std::string path;
  std::optional<Claim> holder;
  /// With `holder`: every such path and holder, and what to do.
  std::string message;
  /// Without it: what the sender seems to have overlooked.
  std::vector<std::string> warnings;
};

/// `paths` are relative to the workspace. `claim_id` is the one that the patch carries, or empty.
Verdict judge_patch(const workspace::Workspace& workspace, const Snapshot& claims, std::string_view claim_id,
                    std::span<const std::string> paths);

}  // namespace cordon::claims
