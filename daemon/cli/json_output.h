// Printing a result, as text or for --json.

#pragma once

#include <string>
#include <vector>

#include <boost/json/object.hpp>

#include "base/error.h"
#include "tools/declare/outcome.h"

namespace cordon::cli {

/// One line on stdout. JSON needs escapes for only some control characters, and the output may well go to a
/// terminal, so this escapes all that visible() does.
Result<> print_json(const boost::json::object& result);

/// The same for what a tool would give as `structuredContent`.
Result<> print_outcome_json(const tools::Outcome<>& outcome);

/// That, or else its text, with its warnings on stderr. The text must be safe for a terminal.
Result<> print_outcome(tools::AnyResult result, bool json);

/// The result of a subcommand that is no tool. It is printed in the same form as a tool's.
struct Printout {
  boost::json::object fields;
  std::string text;
  std::vector<std::string> warnings;
};

/// For a subcommand that adds to a tool's result. It leaves out the next action.
Printout printout_of(const tools::AnyResult& result);

Result<> print_out(Printout printout, bool json);

}  // namespace cordon::cli
