// The daemon's side of a call from the sandbox's `git`. sandbox/git_shim_format.h has the protocol.

#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "permissions/approved_command.h"
#include "sandbox/git_shim_format.h"

namespace cordon::git_layers {

struct ReceivedCall {
  permissions::GitCall call;
  /// The owners of `call.streams`.
  std::vector<Fd> streams;
};

/// Nothing if the call is malformed, or `stop` becomes readable first. The caller is hostile.
std::optional<ReceivedCall> receive_call(int client, int stop);

/// A caller that has gone, or does not read, gets nothing.
void send_answer(int client, git_shim::Answer::Kind kind, int value = 0, std::string_view bytes = "");

}  // namespace cordon::git_layers
