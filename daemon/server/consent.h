#pragma once

#include <optional>
#include <string>

#include "protocol/service.h"
#include "tools/declare/engines.h"
#include "tools/declare/outcome.h"

// Asking the person for the permissions that a call lacks. The request is stored as pending before any
// question goes out, so an answer in the client and one in a terminal decide the same thing.
namespace cordon::server {

/// Records what the person chose. Call it before running a call that came with an answer.
Result<> record_consent(const protocol::Answer& answer, tools::Engines& engines);

/// A call, as far as asking goes.
struct Asking {
  const tools::NextAction& call;
  const std::string& caller;
  /// Whether its client can put a question to the person.
  bool can_prompt = false;
  const std::optional<protocol::Answer>& answer;
};

/// Files a request for what a failed call lacks, and gives the question to ask in place of answering with
/// `failure`, if there is one. Otherwise `failure` is left as the answer to give, which may now say that the
/// request waits or was denied.
std::optional<protocol::Question> seek_consent(tools::Failure& failure, const Asking& asking,
                                               tools::Engines& engines);

/// Whether a running command's request can be answered in the client.
bool prompts_cover_remote_writes(const settings::Settings& settings);

/// The question to ask in place of a result whose command waits for the person, if there is one.
std::optional<protocol::Question> seek_consent(const tools::AnyResult& result, tools::Engines& engines);

bool is_about_running_command(const protocol::Answer& answer);

/// A call that comes back with the answer to such a question must not start or type anything again. This
/// makes it a poll of the same command.
void resume_as_poll(const protocol::Answer& answer, tools::NextAction& call);

}  // namespace cordon::server
