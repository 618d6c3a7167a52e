#pragma once

#include <string>
#include <string_view>

#include "commands/running/types.h"
#include "tools/declare/outcome.h"

namespace cordon::tools {

enum class Verbosity { summary, preview, full };

/// What read_output takes to find a stream.
std::string output_ref(std::string_view command_id, commands::StreamIndex stream);
NextAction poll_action(std::string_view command_id);

/// An exec_command call's arguments, for StartOptions::request. Empty if they are too long to repeat.
std::string record_request(const boost::json::object& arguments);

/// The result of exec_command, write_stdin or kill_command.
Success command_result(const commands::Report& report, Verbosity verbosity);

}  // namespace cordon::tools
