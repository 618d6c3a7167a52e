#include "commands/layers/quarantine/items.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "sandbox/root.h"
#include "workspace/git_data/files.h"
#include "workspace/tree/entry.h"

namespace cordon::quarantine {
namespace {

Result<> move_into_place(int folder, const std::string& staged, const std::string& name, Result<> written) {
  if (written && ::renameat(folder, staged.c_str(), folder, name.c_str()) != 0)
    written = fail_errno("cannot replace {}", name);
  if (!written) ::unlinkat(folder, staged.c_str(), 0);
  return written;
}

}  // namespace

std::string encode_item(const std::string& path, const Item& item) {
  return fmt::format("{} {} {} {:d} {} {} {}\n", static_cast<int>(item.role), static_cast<int>(item.kind),
                     item.mode, item.linked, to_base64(path), to_base64(item.content),
                     to_base64(item.destination));
}

std::optional<std::pair<std::string, Item>> decode_item(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, ' ');
  if (fields.size() != 7) return std::nullopt;
  const auto number = [&](size_t at) { return parse_integer<mode_t>(fields[at]).value_or(0); };
  const auto bytes = [&](size_t at) { return from_base64(fields[at]).value_or(""); };
  return std::pair(bytes(4), Item{static_cast<Item::Role>(number(0)), static_cast<Item::Kind>(number(1)),
                                  number(2) & ACCESSPERMS, number(3) != 0, bytes(5), bytes(6)});
}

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
  if (S_ISREG(status.st_mode) && static_cast<size_t>(status.st_size) <= git_data::max_text_bytes) {
    const Fd file = sandbox::open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && errno != EACCES) return fail_errno("cannot open it");
    if (file) {
      item.content = TRY(read_all(file.get(), git_data::max_text_bytes));
      item.linked = status.st_nlink > 1;
      return item;
    }
  }
  return unreadable_item(status, role);
}

Result<> write_item(int folder, const std::string& name, const Item& item) {
  if (item.kind == Item::Kind::file) return replace_file(folder, name, item.content, item.mode);
  const std::string staged = inert_name(name);
  if (::symlinkat(item.content.c_str(), folder, staged.c_str()) != 0)
    return fail_errno("cannot restore {}", name);
  return move_into_place(folder, staged, name, {});
}

Result<> replace_file(int folder, const std::string& name, std::string_view bytes, mode_t mode) {
  const std::string staged = inert_name(name);
  const Fd file = sandbox::open_beneath(folder, staged, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (!file) return fail_errno("cannot write {}", name);
  Result<> written = write_all(file.get(), bytes);
  if (written && (::fchmod(file.get(), mode) != 0 || ::fdatasync(file.get()) != 0))
    written = fail_errno("cannot write {}", name);
  return move_into_place(folder, staged, name, std::move(written));
}

std::string inert_name(std::string_view name) {
  return fmt::format("{}.{}{}", name.substr(0, 64), random_hex(4), set_aside_suffix);
}

bool is_surely_repository(int folder) {
  const auto is_open = [&](const char* name) {
    return type_at(folder, name) == S_IFDIR && ::faccessat(folder, name, X_OK, 0) == 0;
  };
  if (type_at(folder, "HEAD") != S_IFREG || type_at(folder, "commondir") != 0) return false;
  const std::string head = read_file_at(folder, "HEAD", kib).value_or("");
  return git_data::parse_head(head) && is_open("objects") && is_open("refs");
}

std::optional<std::string_view> pointer_target(const Item& pointer) {
  if (pointer.kind == Item::Kind::symlink) return pointer.content;
  return pointer.kind == Item::Kind::file ? git_data::parse_git_pointer(pointer.content) : std::nullopt;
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
