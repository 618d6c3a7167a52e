#pragma once

#include <sys/stat.h>

#include <string>

#include "base/error.h"
#include "quarantine/snapshot.h"

// Looks at single files for a snapshot. None of these follows a symlink in the last name.
namespace cordon::quarantine {

inline constexpr int64_t second_ns = 1'000'000'000;

int64_t nanoseconds_of(const timespec& time);
Stamp stamp_of(const struct stat& status);
/// A default one where there is nothing.
Stamp stamp_at(const std::string& path);
/// 0 where there is nothing.
mode_t type_at(int folder, const char* name);

/// An item that stands for its file by inode and ctime alone.
Item unreadable_item(const struct stat& status, Item::Role role);
Result<Item> read_item(int folder, const std::string& name, const struct stat& status, Item::Role role);
/// Empty unless it is a regular file.
std::string read_config(const std::string& path);

/// Git refuses a submodule whose folder lies inside such a one, so there is no need to look there.
bool is_surely_repository(int folder);

}  // namespace cordon::quarantine
