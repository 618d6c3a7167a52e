// Deciding whether a running command may push or write with the user's logins, and asking the person.

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "commands/cell/confinement.h"
#include "commands/diagnostic.h"
#include "permissions/gate.h"

namespace cordon::network {

/// A command, as far as that goes.
struct Writer {
  std::string caller;
  std::string line;
  /// It has `remote_write` from the mode, or from the person who typed it.
  bool is_free = false;
  bool is_of_task = false;
  /// The repository in which it is git, if Cordon knows that. Otherwise the workspace's is assumed.
  std::string git_folder;
  std::shared_ptr<permissions::Appeals> appeals;
};

/// Thread-safe.
class RemoteWrites {
 public:
  /// The arguments must outlive it.
  RemoteWrites(const workspace::Workspace& workspace, permissions::Gate& gate, cell::Confinement& confinement,
               std::chrono::seconds prompt_time)
      : workspace_(workspace), gate_(gate), confinement_(confinement), prompt_time_(prompt_time) {}

  /// Notes the repository's ssh remotes as the user's, unless a command has ever run in the workspace, and so
  /// may have added one.
  void note_users_remotes();
  bool is_users_remote(const std::string& remote) const;

  /// Either of these ends a wait for the person.
  struct Patience {
    /// Becomes readable.
    int asker = -1;
    std::stop_token closed;
  };

  /// Nothing if it may do all of them.
  std::optional<commands::Diagnostic> refusal_of(const Writer& writer,
                                                 std::vector<policy::RemoteAction> actions,
                                                 const std::string& body, const Patience& patience);

 private:
  /// Nothing once it is allowed.
  Result<std::optional<permissions::Record>> decide(const Writer& writer,
                                                    const permissions::RemoteWrite& write,
                                                    const Patience& patience);
  std::string remotes_file() const;

  const workspace::Workspace& workspace_;
  permissions::Gate& gate_;
  cell::Confinement& confinement_;
  const std::chrono::seconds prompt_time_;
  std::once_flag noting_;
};

}  // namespace cordon::network
