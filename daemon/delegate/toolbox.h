#pragma once

#include <string>

#include "delegate/model/reply.h"
#include "delegate/site.h"

namespace cordon::audit {
class Log;
}

// The five tools that only the inner agent has.
namespace cordon::delegate {

/// The `tools` of a request to the model.
boost::json::array private_tool_list();

/// Runs a call, and gives the text for the model, whether it failed or not. `key` is from patch_key().
/// `audit` may be null.
std::string run_private_tool(Site& site, const model::ToolCall& call, const std::string& key,
                             audit::Log* audit);

/// Runs `work`, with its start and end on record. It does not run if its start cannot be recorded.
tools::Outcome on_record(audit::Log* audit, const Task& task, std::string_view tool,
                         const boost::json::object& arguments, const std::function<tools::Outcome()>& work);

std::string text_for_model(const tools::Outcome& outcome);

}  // namespace cordon::delegate
