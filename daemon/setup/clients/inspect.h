// Whether a client is connected, so that it starts Cordon, and closed, so that its own tools are off. The
// answer comes from the client's files and not from Cordon's record, since anyone may have written or edited
// them. A client's flags and an administrator's managed settings are not seen.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "setup/clients/clients.h"

namespace cordon::setup {

struct ClientState {
  const Client* client = nullptr;
  bool is_connected = false;
  /// The client's own tools. It is closed if none is open.
  std::vector<std::string> off;
  std::vector<std::string> open;
  /// Sentences, each with its remedy.
  std::vector<std::string> problems;
};

/// Where a client would be started.
struct StartingPlace {
  /// Empty to look only at the user's configuration.
  std::string workspace;
  /// The top of the repository's main worktree, if that is known.
  std::string main_checkout;
  workspace::UserFolders user;
};

/// Gives a file's text, which is empty where there is no file.
using ReadText = std::function<Result<std::string>(const std::string& path)>;

ClientState inspect(const Client& client, const StartingPlace& place, const ReadText& read);

/// Every client as it is on disk, and whether it has yet to be told to trust the workspace.
std::vector<ClientState> inspect_all(const workspace::Workspace& workspace);

}  // namespace cordon::setup
