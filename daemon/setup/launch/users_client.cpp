#include "setup/launch/users_client.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

namespace cordon::launch {

std::string UsersClient::variable(std::string_view name) const {
  const auto found = account.variables.find(std::string(name));
  return found != account.variables.end() ? found->second : "";
}

bool UsersClient::is_users(const std::string& path) const {
  if (!path_exists(path)) return false;
  if (!account.can_be_changed(path)) return true;
  log::warning("{} is not used, since commands can change it.", visible(path));
  return false;
}

Result<Document> UsersClient::read(const std::string& path, const setup::ConfigFormat& format) const {
  if (!is_users(path)) return Document();
  const std::string bytes = TRY(read_file_at(AT_FDCWD, path, 256 * mib));
  return parse_document(bytes, format, path);
}

}  // namespace cordon::launch
