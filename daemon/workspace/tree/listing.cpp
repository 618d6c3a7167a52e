#include "workspace/tree/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/io.h"
#include "sandbox/root.h"

namespace cordon::tree {

Result<std::vector<Entry>> list_entries(int folder) {
  std::vector<Entry> entries;
  alignas(dirent64) std::array<char, 32 * kib> buffer;
  for (;;) {
    const ssize_t count =
        retry_interrupted([&] { return ::getdents64(folder, buffer.data(), buffer.size()); });
    if (count < 0) return fail_errno("cannot list a folder");
    if (count == 0) return entries;
    for (ssize_t at = 0; at < count;) {
      const auto* record = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += record->d_reclen;
      std::string name = record->d_name;
      if (name == "." || name == "..") continue;
      std::optional<Type> type = Type::file;
      if (record->d_type == DT_DIR) type = Type::folder;
      if (record->d_type == DT_LNK) type = Type::symlink;
      if (record->d_type == DT_UNKNOWN) type = type_at(folder, name);
      if (type) entries.push_back({std::move(name), *type});
    }
  }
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

}  // namespace cordon::tree
