#pragma once

#include <optional>

#include "protocol/service.h"
#include "tools/declare/engines.h"
#include "tools/declare/outcome.h"

// Asking the person, through the client, for the permissions that a call lacks. The request is stored as
// pending before the question goes out, so an answer in the client and one in a terminal decide the same
// thing.
namespace cordon::server {

/// Records what the person chose. Call it before running a call that came with an answer.
Result<> record_consent(const protocol::Answer& answer, tools::Engines& engines);

/// The question to ask in place of answering `call` with `failure`, if there is one. Otherwise `failure` is
/// left as the answer to give, which may now say that the request is pending or denied.
std::optional<protocol::Question> seek_consent(tools::Failure& failure, const tools::NextAction& call,
                                               const std::optional<protocol::Answer>& answer,
                                               tools::Engines& engines);

}  // namespace cordon::server
