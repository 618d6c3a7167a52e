#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "policy/judge.h"

namespace cordon::history {

/// A line of a file that is safe for a terminal. Tabs stay, because a reader must see which indentation it
/// has.
std::string printable_line(std::string_view line);

/// Some lines of a file, for a model to copy.
struct Excerpt {
  /// Counted from 1.
  size_t start_line = 0;
  std::vector<std::string> lines;
};

/// Why one hunk or one block does not apply.
struct Problem {
  Error error;
  std::string path;
  std::string retry_hint;
  /// Counted from 0 within the block. The members below are for hunks only.
  std::optional<size_t> hunk_index;
  size_t patch_line = 0;
  size_t match_count = 0;
  /// The first few places that match, counted from 1.
  std::vector<size_t> candidate_lines;
  /// The text around those places.
  std::vector<Excerpt> candidates;
  std::optional<Excerpt> nearest;
  bool already_applied = false;
};

/// The claim that keeps a patch from a path.
struct ClaimHolder {
  std::string path;
  std::string claim_id;
  std::string agent;
  std::string task;
  /// RFC 3339.
  std::string hard_stop;
};

/// Why a patch was not applied.
struct Refusal {
  /// Implicit, so that TRY and fail() work.
  Refusal(Error cause) : error(std::move(cause)) {}
  /// The code is the first problem's, and the message tells them all.
  explicit Refusal(std::vector<Problem> found);

  Error error;
  std::vector<Problem> problems;
  /// With `permission_required`: all that the request lacks.
  std::vector<policy::Need> missing;
  /// With `path_claimed`: the first.
  std::optional<ClaimHolder> holder;
};

}  // namespace cordon::history
