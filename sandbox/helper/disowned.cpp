#include "disowned.h"

#include <fcntl.h>

#include "mounts.h"
#include "namespaces.h"

namespace cordon::sandbox {

DisownedTrees disown_system_folders(const View& view) {
  DisownedTrees trees;
  if (::geteuid() != 0) return trees;
  const auto map = create_empty_id_map();
  if (!map) return trees;
  const mount_attr mapped{.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = static_cast<uint64_t>(map->get())};
  for (const Mount& mount : view) {
    if (mount.kind != Mount::Kind::system) continue;
    auto tree = clone_host_tree(mount.source, read_only_attributes);
    if (tree && change_mount(tree->get(), mapped, AT_RECURSIVE)) trees[mount.target] = std::move(*tree);
  }
  return trees;
}

}  // namespace cordon::sandbox
