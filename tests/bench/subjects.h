#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

#include "harness.h"
#include "support/daemon.h"

// What several benchmarks share: workspaces, the peers' way of starting, and Cordon's.
namespace cordon::bench {

/// Makes the workspace a clone of Cordon's own repository, with a secret and a protected file added.
void make_real_repository(const support::Project& project);

/// Writes at least `bytes` of lines that look like a build's log, and gives the exact number.
size_t write_log_file(const support::Project& project, std::string_view path, size_t bytes);

/// The script of a peer from npm, such as "@scope/name/dist/index.js".
std::string npm_peer(std::string_view script);

/// The least that any caller must do: spawn, read stdout to its end, and wait. Throws if the exit status is
/// above `highest_status`. `sink` takes the output in place of the result.
std::string spawn_and_wait(std::vector<std::string> words, const support::Project& project,
                           int highest_status = 0, const std::function<void(std::string_view)>& sink = {});

/// Calls a tool and gives the response as it came. Parsing it is left to reply_in(), outside the timing, as a
/// peer's output is not parsed either.
std::string call_unparsed(support::Child& server, std::string_view tool,
                          const boost::json::object& arguments);
/// Throws unless the response is a result that is no error.
support::Reply reply_in(const std::string& response);

/// Its answer is the output, or the whole result if the command fails.
Side command_in(std::string name, support::Daemon& daemon, const std::string& cmd);

/// A field of /proc/PID/`file` that counts kB, in MB.
double megabytes_in(pid_t pid, std::string_view file, std::string_view field);

/// Ten times the work may take half as much again as ten times the time. `work` is "WHAT: SIZES".
void compare_growth(const std::string& work, Side large, Side small, int rounds);
void print_peaks(support::Daemon& large, support::Daemon& small);

}  // namespace cordon::bench
