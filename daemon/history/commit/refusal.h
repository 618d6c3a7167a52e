// Why the history refuses a change, and how it is told about claims, which belong to a higher layer.

#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon::history {

/// The claim that keeps a change from a path.
struct ClaimHolder {
  std::string path;
  std::string claim_id;
  std::string agent;
  std::string task;
  /// RFC 3339.
  std::string hard_stop;
};

/// A file that an undo cannot take back.
struct Conflict {
  Error error;
  std::string path;
};

struct Refusal {
  /// Implicit, so that TRY and fail() work.
  Refusal(Error cause) : error(std::move(cause)) {}

  Error error;
  std::vector<Conflict> conflicts;
  /// With `path_claimed`: the holder of the first such path.
  std::optional<ClaimHolder> holder;
};

/// Refuses paths of the workspace that someone else has claimed. Otherwise gives warnings for the sender.
using ClaimCheck =
    std::function<std::expected<std::vector<std::string>, Refusal>(std::span<const std::string> paths)>;

/// Reads the claims as they are now, for a change that is made under `claim_id`, which may be empty. Gives an
/// empty function where there is nothing to check.
using ReadClaims = std::function<Result<ClaimCheck>(std::string_view claim_id)>;

}  // namespace cordon::history
