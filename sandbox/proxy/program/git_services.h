// What the sandbox's `ssh` and signing programs ask of the proxy (see sandbox/proxy/shim).

#pragma once

#include "forwarding.h"

namespace cordon::proxy {

/// Joins the client to git-upload-pack or git-receive-pack on a remote, through the user's own ssh.
Task<> serve_ssh(Proxy& proxy, Connection& connection, Stream& client, const Head& head);

Task<> serve_signing(Proxy& proxy, Connection& connection, Stream& client, Request& request);

}  // namespace cordon::proxy
