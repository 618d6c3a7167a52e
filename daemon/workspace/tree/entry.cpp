#include "workspace/tree/entry.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "sandbox/root.h"
#include "workspace/files/walker.h"

namespace cordon::tree {

Result<std::vector<Entry>> list_entries(int folder) {
  std::vector<Entry> entries;
  const int failure = files::for_each_name(folder, [&](const char* name, unsigned char d_type) {
    if (const auto type = listed_type(folder, name, d_type)) entries.push_back({name, *type});
    return true;
  });
  if (failure != 0) return std::unexpected(system_error(failure, "cannot list a folder"));
  return entries;
}

std::vector<Entry> entries_in(const std::string& folder) {
  const Fd opened = sandbox::open_without_symlinks(folder, O_RDONLY | O_DIRECTORY);
  return opened ? list_entries(opened.get()).value_or(std::vector<Entry>()) : std::vector<Entry>();
}

std::optional<Type> type_at(int folder, const std::string& name) {
  struct stat status{};
  if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
    return errno == ENOENT || errno == ENOTDIR ? std::nullopt : std::optional(Type::sealed);
  if (S_ISDIR(status.st_mode)) return Type::folder;
  return S_ISLNK(status.st_mode) ? Type::symlink : Type::file;
}

std::optional<Type> type_at(const std::string& path) {
  return type_at(AT_FDCWD, path);
}

std::optional<Type> listed_type(int folder, const char* name, unsigned char d_type) {
  if (d_type == DT_UNKNOWN) return type_at(folder, name);
  if (d_type == DT_DIR) return Type::folder;
  return d_type == DT_LNK ? Type::symlink : Type::file;
}

}  // namespace cordon::tree
