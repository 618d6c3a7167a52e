// What the user's own, unconfined client would read: its variables and its files.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/proxy/users_programs.h"
#include "setup/launch/documents.h"

namespace cordon::launch {

struct UsersClient {
  proxy::Account account;
  /// The client's own, such as ~/.claude.
  std::string folder;
  /// By SettingsFile::name, with their secrets. A missing one is empty.
  std::map<std::string, Document, std::less<>> settings;

  /// Empty where it is not set.
  std::string variable(std::string_view name) const;
  /// Whether it is there and no command could have written it, or led a symlink from it to another file.
  bool is_users(const std::string& path) const;
  /// Empty unless is_users().
  Result<Document> read(const std::string& path, const setup::ConfigFormat& format) const;
};

}  // namespace cordon::launch
