#pragma once

#include <any>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/running/types.h"
#include "tools/declare/outcome.h"

// The result that exec_command, write_stdin and kill_command share.
namespace cordon::tools {

enum class Verbosity { summary, preview, full };

/// What read_output takes to find a stream.
std::string output_ref(std::string_view command_id, commands::StreamIndex stream);
NextAction poll_action(std::string_view command_id);

/// For StartOptions::request: an exec_command call's arguments, which a later result repeats in the call that
/// asks for a permission. Empty if they are too long to repeat.
std::any keep_arguments(const boost::json::object& arguments);

struct CommandDiagnostic : commands::Diagnostic {
  /// The call that asks for its permission, where it has one and the command's arguments were kept.
  std::optional<NextAction> request;
};

struct CommandResult : ToolResult {
  CommandResult(commands::Report given, Verbosity wanted);

  /// Its warnings and diagnostics have been moved out.
  commands::Report report;
  Verbosity verbosity;
  std::vector<CommandDiagnostic> diagnostics;
  /// Where there are several: the reads of what was cut, and the poll. The first is `next_action`.
  std::vector<NextAction> next_actions;

  /// The first block of the text: the status, the output and the screen.
  std::string status_and_output() const;

  bool shrink(double share, const NextAction& again);
  static void declare(Fields<CommandResult>& fields);
  TextBlocks to_text() const;

 private:
  void plan_next_actions();
};

}  // namespace cordon::tools
