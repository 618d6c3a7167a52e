#include "base/path.h"

#include "base/text.h"

namespace cordon {

std::vector<std::string_view> path_components(std::string_view path) {
  std::vector<std::string_view> names = split(path, '/');
  std::erase_if(names, [](std::string_view name) { return name.empty() || name == "."; });
  return names;
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.empty() || name == ".") return std::string(folder.empty() ? "." : folder);
  if (folder.empty() || folder == ".") return std::string(name);
  std::string path(folder);
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string_view parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, slash == 0 ? 1 : slash);
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string normalize_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::vector<std::string> kept;
  for (const std::string_view name : path_components(path)) {
    if (name == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (name != ".." || !absolute) {
      kept.emplace_back(name);
    }
  }
  if (absolute) return "/" + join(kept, "/");
  return kept.empty() ? "." : join(kept, "/");
}

bool is_within(std::string_view path, std::string_view folder) {
  if (folder == "/") return path.starts_with('/');
  if (folder == ".") return !path.starts_with('/') && !is_within(path, "..");
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string_view relative_to(std::string_view path, std::string_view folder) {
  if (folder == ".") return path;
  if (path.size() == folder.size()) return ".";
  return path.substr(folder == "/" ? 1 : folder.size() + 1);
}

}  // namespace cordon
