#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The processes of init's command. In the full tier they are the rest of its PID namespace. In the others
// init is a subreaper, so they are its descendants.
namespace cordon::sandbox {

/// Makes orphans init's children where no PID namespace does that.
Result<> adopt_orphans();

/// Zombies included.
std::vector<pid_t> tree_processes();
std::vector<pid_t> threads_of(pid_t process);

/// A file in a thread's /proc folder. Empty once the thread has gone.
std::string read_task_file(pid_t task, std::string_view name);

void signal_tree(int signal);

/// Kills the tree and waits for it. A PID namespace needs none of this: its end comes with init's.
void end_tree();

}  // namespace cordon::sandbox
