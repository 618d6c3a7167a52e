#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

// The caller's descendants. Init is a subreaper, so for init they are all the processes of its command.
namespace cordon::sandbox {

/// Makes a descendant whose parent ends the caller's child.
Result<> adopt_orphans();

/// Zombies included.
bool has_children();

/// A signalfd for signals that are blocked, and the next signal from one.
Result<Fd> watch_signals(std::initializer_list<int> signals);
Result<int> take_signal(int watch);

/// Zombies included.
std::vector<pid_t> tree_processes();
std::vector<pid_t> descendants_of(pid_t ancestor);
std::vector<pid_t> children_of(pid_t process);
/// All that /proc shows.
std::vector<pid_t> all_processes();
std::vector<pid_t> threads_of(pid_t process);

/// A file in a thread's /proc folder. Empty once the thread has gone.
std::string read_task_file(pid_t task, std::string_view name);

void signal_tree(int signal);

/// Kills the tree and waits for it. In the full tier the reaper does that for an init.
void end_tree();

}  // namespace cordon::sandbox
