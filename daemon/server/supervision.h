#pragma once

#include "protocol/serve.h"
#include "server/session.h"
#include "server/supervisor.h"

namespace cordon::server {

/// Gives the HTTP server the manager's socket, its heartbeat and the idle exit. Both must outlive the server.
void add_supervision(const Supervisor& supervisor, const Session& session, protocol::HttpOptions& http);

}  // namespace cordon::server
