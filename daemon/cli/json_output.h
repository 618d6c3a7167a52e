// Printing a result, as text or for --json.

#pragma once

#include <boost/json/object.hpp>

#include "base/error.h"
#include "tools/declare/outcome.h"

namespace cordon::cli {

/// One line on stdout. JSON needs escapes for only some control characters, and the output may well go to a
/// terminal, so this escapes all that visible() does.
Result<> print_json(const boost::json::object& result);

/// The same for what a tool would give as `structuredContent`.
Result<> print_outcome_json(tools::Outcome outcome);

/// That, or else its text, with its warnings on stderr. The text must be safe for a terminal.
Result<> print_outcome(tools::Success success, bool json);

}  // namespace cordon::cli
