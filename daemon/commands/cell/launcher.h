// The two ways to start a process: as a command, or as a job of Cordon's own that writes nothing.

#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "commands/cell/started_command.h"
#include "permissions/approved_command.h"
#include "sandbox/process.h"
#include "sandbox/streams.h"

namespace cordon::cell {

/// A program that Cordon runs for itself, to the end, with no network, no terminal and no write access.
struct Job {
  enum class Program {
    /// The system's git. It can read the workspace and the repository, and its global configuration is a
    /// read-only one that Cordon wrote. It starts in the workspace.
    git,
    /// cordon-image. It can read the system's libraries and its stdin, and nothing else.
    image_decoder,
  };

  Program program = Program::git;
  /// Without the program's name.
  std::vector<std::string> arguments;
  /// NAME=VALUE, on top of a small fixed environment.
  std::vector<std::string> environment;
  std::string_view input;
  /// When stdout grows past this, the job is killed and its result is marked as truncated.
  size_t max_output = 64 << 20;
  std::chrono::milliseconds timeout{60'000};
  std::stop_token cancelled;
};

struct JobResult {
  sandbox::Exited exit;
  std::string output;
  /// The first 64 KiB of stderr.
  std::string errors;
  bool truncated = false;
  /// It was killed at its timeout, or cancelled.
  bool timed_out = false;
};

/// How engines start processes. There is no other way, so every process is confined. Thread-safe.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// Runs the command line in bash, or in sh where there is none, and returns once the shell has started.
  /// The environment follows `streams.terminal`: `interactive` gets TERM=xterm-256color, and the others get
  /// TERM=dumb with pagers, editors and credential prompts off. Git's pager is off in all of them.
  /// Fails with `sandbox_unavailable` if any confinement step does.
  virtual Result<StartedCommand> start(const permissions::ApprovedCommand& command,
                                       const sandbox::Streams& streams) = 0;

  /// Blocks until the job has ended. Layers attach nothing to it, since it can change nothing.
  virtual Result<JobResult> run(const Job& job) = 0;
};

/// Feeds a started job its input and collects its output, until it ends or passes one of its limits.
Result<JobResult> run_to_end(sandbox::Process& process, const Job& job);

}  // namespace cordon::cell
