// Why a patch was not applied, and the text that tells a model either outcome.

#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "history/commit/refusal.h"
#include "history/commit/report.h"
#include "patch/match/miss.h"
#include "policy/judge.h"

namespace cordon::patch {

/// To keep an answer readable, planning stops at this many problems, and only the first few quote the file.
inline constexpr size_t max_problems = 500;
inline constexpr size_t max_detailed_problems = 10;

struct Refusal {
  /// Implicit, so that TRY and fail() work.
  Refusal(Error cause) : error(std::move(cause)) {}
  Refusal(history::Refusal cause);
  /// The code is the first problem's, and the message tells them all.
  explicit Refusal(std::vector<Problem> found);

  Error error;
  std::vector<Problem> problems;
  /// With `permission_required`: all that the request lacks.
  std::vector<policy::Need> missing;
  /// With `path_claimed`: the holder of the first such path.
  std::optional<history::ClaimHolder> holder;
};

using Applied = std::expected<history::Report, Refusal>;

/// All that `apply_patch` tells a model as text. Safe for a terminal.
std::string render(const Applied& applied);

}  // namespace cordon::patch
