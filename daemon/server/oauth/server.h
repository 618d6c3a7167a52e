// The way into this folder: it routes each request to an endpoint, and checks access tokens.

#pragma once

#include <memory>

#include "protocol/authority.h"
#include "server/oauth/options.h"

namespace cordon::oauth {

/// An OAuth 2.1 authorization server for one workspace, and the check of its tokens. Until its first request
/// it has no thread and no open file.
std::unique_ptr<protocol::Authority> make_server(Options options);

}  // namespace cordon::oauth
