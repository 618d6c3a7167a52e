// Bringing the user's settings into the sandbox's home. A change of the user's arrives at the next launch,
// what the client changed there stays otherwise, and nothing is ever copied back.

#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/file_lock.h"
#include "setup/launch/users_client.h"
#include "workspace/root/workspace.h"

namespace cordon::launch {

/// Paths are from the sandbox's home. Commands can write there, so no symlink in it is followed.
class Home {
 public:
  /// Each key, and the placeholder that takes its place in whatever is brought.
  using Replacements = std::vector<std::pair<std::string, std::string>>;

  static Result<Home> open(const workspace::Workspace& workspace, std::string_view client, Replacements keys);

  /// Gives whether the user's settings differ from those of the last launch.
  Result<bool> bring_settings(const std::string& path, const setup::ConfigFormat& format,
                              const Document& users, const Document& imposed);
  /// A file or a folder, less its secret files.
  Result<> bring_copy(const UsersClient& user, const std::string& source, const std::string& path);

  /// Removes the copies of files that the user no longer has, and notes what has been brought.
  Result<> finish();

 private:
  Home() = default;

  Result<> bring_file(const std::string& source, const std::string& path, const struct stat& status);
  Result<> write(const std::string& path, std::string bytes, mode_t mode) const;

  std::string folder_;
  Fd root_;
  FileLock lock_;
  Replacements keys_;
  /// By path: the settings that were brought, or the stamp of the file that was copied.
  std::string record_file_;
  Document before_;
  Document now_;
  /// The real paths of the folders that are being copied, since a symlink may lead back to one.
  std::vector<std::string> entered_;
};

}  // namespace cordon::launch
