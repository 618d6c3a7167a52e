#include "commands/private_folder.h"

#include <sys/stat.h>

#include <tuple>

#include "base/io.h"
#include "sandbox/launch.h"
#include "workspace/root/remove_tree.h"

namespace cordon::commands {

Result<std::shared_ptr<PrivateFolder>> PrivateFolder::take(const std::string& all, bool is_mounted) {
  constexpr int max_folders = 4096;
  for (int number = 0; number < max_folders; ++number) {
    std::string path = fmt::format("{}/{}", all, number);
    TRY(make_private_folders(path));
    auto lock = FileLock::on_folder(path, {.timeout = no_wait});
    if (!lock) continue;
    auto folder = std::make_shared<PrivateFolder>(std::move(path), is_mounted, std::move(*lock));
    // A command may have left what cannot be removed.
    if (folder->empty()) return folder;
  }
  return fail(Code::runtime_dir_unwritable, "None of the folders in {} can be used.", all);
}

PrivateFolder::~PrivateFolder() {
  std::ignore = empty();
}

std::string PrivateFolder::inner_path() const {
  return is_mounted_ ? std::string(sandbox::private_folder_path) : path_;
}

Result<> PrivateFolder::empty() const {
  for (const std::string& name : TRY(list_names(fd()))) TRY(workspace::remove_tree(fd(), name));
  return {};
}

}  // namespace cordon::commands
