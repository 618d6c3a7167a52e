// Path strings, without touching the filesystem.

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// The names in a path, without empty ones and ".".
std::vector<std::string_view> path_components(std::string_view path);

/// `folder`/`name`. A `folder` of "." or "" gives `name`, and a `name` of "." or "" gives `folder`.
std::string join_path(std::string_view folder, std::string_view name);

/// "a/b" gives "a", "a" gives ".", and "/a" gives "/".
std::string_view parent_path(std::string_view path);
std::string_view base_name(std::string_view path);

/// Removes ".", ".." and repeated slashes by text alone. A relative path keeps its leading "..".
std::string normalize_path(std::string_view path);

/// Whether the normalized `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);

/// The part of `path` below `folder`, or ".". Needs `is_within(path, folder)`.
std::string_view relative_to(std::string_view path, std::string_view folder);

}  // namespace cordon
