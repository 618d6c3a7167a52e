#include "workspace/tree/rule.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/path.h"

namespace cordon::tree {

Destination follow(const std::string& path) {
  constexpr int max_symlinks = 40;
  Destination found{.path = "/", .type = Type::folder};
  std::vector<std::string> names;
  const auto push = [&](std::string_view more) {
    const std::vector<std::string_view> parts = path_components(more);
    names.insert(names.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  for (int symlinks = 0; !names.empty();) {
    const std::string name = std::move(names.back());
    names.pop_back();
    if (name == "..") found.way.push_back(found.path);
    found.path = name == ".." ? std::string(parent_path(found.path)) : join_path(found.path, name);
    found.type = type_at(found.path);
    if (found.type != Type::symlink) continue;

    std::array<char, PATH_MAX> target;
    const ssize_t length = ::readlink(found.path.c_str(), target.data(), target.size());
    if (length <= 0 || ++symlinks > max_symlinks) break;
    found.way.push_back(found.path);
    found.path = target[0] == '/' ? "/" : std::string(parent_path(found.path));
    found.type = Type::folder;
    push({target.data(), static_cast<size_t>(length)});
  }
  return found;
}

}  // namespace cordon::tree
