// Installing and removing a workspace's systemd user service, with its files and its token.

#pragma once

#include <string>
#include <vector>

#include "setup/service/plan.h"

namespace cordon::service {

struct InstallReport {
  Installation installation;
  bool is_new = false;
  /// What differs from the earlier installation, in words. No value of a variable is among them.
  std::vector<std::string> changes;
  bool restarted = false;
  /// Empty where the earlier token stays, since only its hash is known.
  std::string token;
  std::vector<std::string> warnings;
};

/// Writes, enables and starts the workspace's units, and then makes its token. A failure leaves things as
/// they were.
Result<InstallReport> install(const Request& request);

/// Finishes or rolls back the file changes of an install or uninstall that was killed. Both begin with this,
/// and so must a caller that looks for the installation to remove.
Result<> recover(const workspace::UserFolders& user);

struct UninstallReport {
  std::vector<std::string> removed;
  bool revoked = false;
  std::vector<std::string> warnings;
};

/// Works without a manager, and where the workspace has gone.
Result<UninstallReport> uninstall(const workspace::UserFolders& user, const Installation& installation);

}  // namespace cordon::service
