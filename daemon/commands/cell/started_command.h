// A command that has been launched, and the step that finishes it.
//
// Every command ends through this class, whoever started it: exec_command, a task, `cordon run` or Cordon's
// own git. Work that must follow each command belongs in an Attachment's check().

#pragma once

#include <memory>
#include <vector>

#include "commands/layer.h"
#include "sandbox/process.h"

namespace cordon::cell {

/// Destroying it kills the command. Calls must come one at a time, except that process() may be used while
/// check() runs.
class StartedCommand {
 public:
  using Attachments = std::vector<std::unique_ptr<commands::Attachment>>;

  StartedCommand(Attachments attachments, sandbox::Process process,
                 std::shared_ptr<commands::ChangeFeed> changes = nullptr)
      : attachments_(std::move(attachments)), process_(std::move(process)), changes_(std::move(changes)) {
    for (const auto& attachment : attachments_) attachment->started(process_);
  }

  sandbox::Process& process() { return process_; }
  /// Null where nothing is recorded.
  const std::shared_ptr<commands::ChangeFeed>& changes() const { return changes_; }

  /// What the layers have to report so far. Quick.
  commands::Diagnostics take_diagnostics();

  /// A sentence for the user about a port on which the command listens.
  std::string how_to_reach(uint16_t port) const;

  /// Runs the layers' checks once the shell has ended, and gives what they report. It may be slow. Nobody may
  /// be told that the command has ended before this has returned.
  commands::Diagnostics check(commands::Remaining remaining);

  /// Does all that is still to do: kills what remains and waits for it, runs the last check unless that has
  /// been done, and has the layers release what the command held. It may be slow.
  commands::Diagnostics finish(commands::Remaining remaining);

 private:
  /// Before the process, so that they outlive it.
  Attachments attachments_;
  sandbox::Process process_;
  std::shared_ptr<commands::ChangeFeed> changes_;
  bool had_last_check_ = false;
};

}  // namespace cordon::cell
