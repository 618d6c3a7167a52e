#pragma once

#include "base/error.h"
#include "protocol/serve.h"
#include "server/setup.h"

namespace cordon::server {

/// Adds the OAuth server to the authorities, if that is the auth mode.
Result<> add_oauth(const Setup& setup, protocol::HttpOptions& http);

/// Adds the workspace's named tokens to the server's authorities, as the auth mode has it.
Result<> add_named_tokens(const Setup& setup, protocol::HttpOptions& http);

}  // namespace cordon::server
