#include "git/worktrees/records.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::worktrees {

std::vector<Record> list_records(const git_data::GitLayout& git) {
  const std::string folder = git.common_dir + "/worktrees";
  const Fd listing = sandbox::open_without_symlinks(folder, O_PATH | O_DIRECTORY);
  std::vector<Record> records;
  for (std::string& name : list_names(listing.get()).value_or(std::vector<std::string>())) {
    const std::string link(trim(read_file_at(listing.get(), name + "/gitdir", 8 * kib).value_or("")));
    const std::string file = link.starts_with('/') ? link : join_path(join_path(folder, name), link);
    records.push_back({std::move(name), link.empty() ? "" : std::string(parent_path(normalize_path(file)))});
  }
  return records;
}

std::string repository_state_folder(const workspace::Workspace& workspace) {
  // A plain folder goes by the name that its repository would have, so its state outlasts a `git init`.
  const auto git = workspace.git();
  const std::string key = git ? git->common_dir : workspace.path() + "/.git";
  return join_path(parent_path(workspace.state_folder()), "repositories/" + sha256_hex(key).substr(0, 32));
}

}  // namespace cordon::worktrees
