// Creating and entering the namespaces of a cell and of each command.

#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::sandbox {

/// Enters new user, mount and IPC namespaces. The user and the group map to themselves, and nobody else is
/// mapped. The mount namespace starts as a copy of the host's, and nothing done in it reaches the host.
Result<> enter_cell_namespaces();

/// Creates a network namespace that has loopback alone, without entering it: there would be no way back, and
/// a command with `host_network` must be forked from the host's.
Result<Fd> create_loopback_network();

/// Creates a user namespace in which the owner of no file is mapped, for an ID-mapped mount.
Result<Fd> create_empty_id_map();

/// Enters `network` for good, and opens a TCP or UDP socket there.
Result<Fd> open_socket_in(int network, int family, bool is_udp);

Result<pid_t> fork_plain();

/// Forks with CLONE_* `flags`. Gives 0 in the child.
Result<pid_t> fork_with(int flags);

}  // namespace cordon::sandbox
