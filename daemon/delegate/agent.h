#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "delegate/model/client.h"
#include "delegate/toolbox.h"

// The loop that asks the model, runs its tool calls and verifies its work.
namespace cordon::delegate {

/// Lets the model work on the stored conversation until it is done and verified, or a budget is spent. Each
/// message is stored before anything is done about it. Ignore the ending once `stop` is set.
Result<Ending> run_agent(RunContext& context, audit::Log* audit, model::Clock::time_point deadline,
                         const std::stop_token& stop);

Message user_message(std::string_view text);

/// A result for each call that the conversation left open when its run stopped. None of them is run again.
std::vector<Message> close_open_calls(const Task& task, const std::vector<Message>& conversation,
                                      const std::vector<PatchNote>& applied);

}  // namespace cordon::delegate
