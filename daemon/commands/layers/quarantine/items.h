#pragma once

#include <sys/stat.h>

#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "commands/layers/quarantine/snapshot.h"

// Looks at single files for a snapshot. None of these follows a symlink in the last name.
namespace cordon::quarantine {

/// 0 where there is nothing.
mode_t type_at(int folder, const char* name);

/// An item that stands for its file by inode and ctime alone.
Item unreadable_item(const struct stat& status, Item::Role role);
Result<Item> read_item(int folder, const std::string& name, const struct stat& status, Item::Role role);
/// Empty unless it is a regular file.
std::string read_config(const std::string& path);

/// Git refuses a submodule whose folder lies inside such a one, so there is no need to look there.
bool is_surely_repository(int folder);

/// The path in a pointer, as it is spelled. Nothing if git would not follow it.
std::optional<std::string_view> pointer_target(const Item& pointer);

/// Opens a folder with O_PATH, following no symlink. Its owner gets back any of the `access` bits that a
/// command took away. On failure the Fd is empty and errno is set.
Fd open_git_folder(const std::string& path, mode_t access);

}  // namespace cordon::quarantine
