#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "protocol/sockets.h"

// TCP carries no credentials, but the kernel knows who owns the other end of a connection on this machine.
namespace cordon::protocol {

/// Fails unless this process's user, or the one who started it, owns the other end of `socket`.
Result<> check_same_user(int socket);

// The owner of the socket at `client` that is connected to `server`. Both fail for a socket that its
// process has closed, which the kernel may report as root's.
Result<uid_t> owner_from_sock_diag(const SocketAddress& client, const SocketAddress& server);
/// For kernels without sock_diag, and services that may not use netlink. It is much slower.
Result<uid_t> owner_from_proc(const SocketAddress& client, const SocketAddress& server);

}  // namespace cordon::protocol
