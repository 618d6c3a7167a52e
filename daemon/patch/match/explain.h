#pragma once

#include "history/refusal.h"
#include "patch/match/matcher.h"
#include "patch/match/placement.h"

namespace cordon::patch {

/// Says why a hunk has no place, with what it takes to repair it. Only a `detailed` problem quotes the file.
/// The caller fills in the path and the hunk's position.
history::Problem explain_miss(const Miss& miss, const Hunk& hunk, Matcher& matcher, bool detailed);

}  // namespace cordon::patch
