#pragma once

#include <optional>
#include <string>

#include "delegate/model/reply.h"
#include "delegate/run_context.h"

namespace cordon::audit {
class Log;
}

// The five tools of a task's model. Each wraps a coding tool, keeps it to the task's checkout and paths, and
// gives its result as one text, without the advice to poll or to ask that the model could not follow.
namespace cordon::delegate {

/// The `tools` of a request to the model.
boost::json::array agent_tool_list();

/// The idempotency key of the patch in a task's call. `message` is the index of the assistant's message.
std::string patch_key(const Task& task, size_t message, size_t call);

/// Runs a call, and gives the text for the model, whether it failed or not. `key` is from patch_key().
/// `audit` may be null.
std::string run_agent_tool(RunContext& context, const model::ToolCall& call, const std::string& key,
                           audit::Log* audit);

struct CommandEnd {
  /// The status, the output and the sandbox's diagnostics, for the model.
  std::string text;
  /// Nothing if it still runs, or was cut short, since a handler of SIGTERM may exit with 0.
  std::optional<int64_t> exit_code;
};

/// Runs the task's `verify_command` as the model's commands are run. `audit` may be null.
tools::Outcome<CommandEnd> run_verify_command(RunContext& context, audit::Log* audit);

}  // namespace cordon::delegate
