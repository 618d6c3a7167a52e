#include "commands/layers/quarantine/items.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/io.h"
#include "sandbox/root.h"

namespace cordon::quarantine {
namespace {

constexpr size_t max_item_bytes = 8 * mib;

}  // namespace

mode_t type_at(int folder, const char* name) {
  struct stat status{};
  return ::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mode & S_IFMT : 0;
}

Item unreadable_item(const struct stat& status, Item::Role role) {
  return {.role = role,
          .kind = Item::Kind::other,
          .mode = status.st_mode & ACCESSPERMS,
          .content = fmt::format("{} {}", status.st_ino, tree::nanoseconds_of(status.st_ctim))};
}

Result<Item> read_item(int folder, const std::string& name, const struct stat& status, Item::Role role) {
  Item item{.role = role, .mode = status.st_mode & ACCESSPERMS};
  if (S_ISLNK(status.st_mode)) {
    std::array<char, PATH_MAX> target{};
    const ssize_t size = ::readlinkat(folder, name.c_str(), target.data(), target.size());
    if (size < 0) return fail_errno("cannot read the symlink");
    item.kind = Item::Kind::symlink;
    item.content.assign(target.data(), size);
    return item;
  }
  if (S_ISREG(status.st_mode) && static_cast<size_t>(status.st_size) <= max_item_bytes) {
    const Fd file = sandbox::open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && errno != EACCES) return fail_errno("cannot open it");
    if (file) {
      item.content = TRY(read_all(file.get(), max_item_bytes));
      item.linked = status.st_nlink > 1;
      return item;
    }
  }
  return unreadable_item(status, role);
}

std::string read_config(const std::string& path) {
  if (type_at(AT_FDCWD, path.c_str()) != S_IFREG) return "";
  const Fd file = sandbox::open_without_symlinks(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file ? read_all(file.get(), max_item_bytes).value_or("") : "";
}

bool is_surely_repository(int folder) {
  const auto is_open = [&](const char* name) {
    return type_at(folder, name) == S_IFDIR && ::faccessat(folder, name, X_OK, 0) == 0;
  };
  if (type_at(folder, "HEAD") != S_IFREG || type_at(folder, "commondir") != 0) return false;
  const std::string head = read_file_at(folder, "HEAD", kib).value_or("");
  const bool is_commit = head.size() >= 40 && head.find_first_not_of("0123456789abcdef") >= 40;
  return (head.starts_with("ref: refs/") || is_commit) && is_open("objects") && is_open("refs");
}

std::optional<std::string_view> pointer_target(const Item& pointer) {
  constexpr std::string_view prefix = "gitdir: ";
  const std::string_view text = pointer.content;
  if (pointer.kind == Item::Kind::symlink) return text;
  if (pointer.kind != Item::Kind::file || !text.starts_with(prefix)) return std::nullopt;
  return text.substr(0, text.find_last_not_of("\r\n") + 1).substr(prefix.size());
}

Fd open_git_folder(const std::string& path, mode_t access) {
  Fd folder = sandbox::open_without_symlinks(path, O_PATH | O_DIRECTORY);
  struct stat status{};
  if (folder && ::fstat(folder.get(), &status) == 0 && (status.st_mode & access) != access) {
    // If this fails, so does the step that needed it.
    ::chmod(fmt::format("/proc/self/fd/{}", folder.get()).c_str(), (status.st_mode & ALLPERMS) | access);
  }
  return folder;
}

}  // namespace cordon::quarantine
