// Asking the user's systemd for a cgroup, where the daemon was started without one of its own.

#pragma once

namespace cordon::limits {

/// Moves this process into a new scope with Delegate=yes, so call it before any fork. It stays where there is
/// no user manager, where it has a cgroup already or belongs to a service, and where it would leave a limit
/// on memory or CPU behind. A failure only means that init watches the memory instead.
void enter_own_scope();

}  // namespace cordon::limits
