#include "workspace/root/nearest.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::workspace {
namespace {

/// In order, and without Git's data. Empty for anything but a folder.
std::vector<std::string> names_in(const Workspace& workspace, const std::string& folder) {
  const Fd opened = sandbox::open_beneath(workspace.root().fd(), folder, O_PATH | O_DIRECTORY);
  auto names =
      opened ? list_names(opened.get()).value_or(std::vector<std::string>()) : std::vector<std::string>();
  std::erase_if(names, [](const std::string& name) { return equals_ignoring_case(name, ".git"); });
  std::ranges::sort(names);
  return names;
}

std::string folded_name(std::string_view name) {
  return to_lower(composed(name));
}

/// How many bytes must be added, removed or changed.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char byte : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i],
                               std::min({row[i] + 1, row[i - 1] + 1, diagonal + (byte == b[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.rfind('.') == 0 ? name.size() : name.rfind('.'));
}

/// Empty where none is close.
std::string closest_name(const std::vector<std::string>& names, std::string_view given) {
  if (std::ranges::binary_search(names, given)) return std::string(given);
  const std::string wanted = folded_name(given);
  const size_t allowed = stem_of(wanted).size() < 4 ? stem_of(wanted).size() / 3 : 2;
  std::string best;
  size_t least = allowed + 1;
  for (const std::string& name : names) {
    const std::string other = folded_name(name);
    const bool is_comparable =
        std::max(other.size(), wanted.size()) - std::min(other.size(), wanted.size()) <= allowed;
    size_t distance = is_comparable ? edit_distance(wanted, other) : least;
    // The same letters in another order are a slip of the fingers.
    if (stem_of(other) == stem_of(wanted) || (distance == 2 && std::ranges::is_permutation(other, wanted)))
      distance = std::min(distance, allowed);
    if (distance >= least) continue;
    best = name;
    least = distance;
  }
  return best;
}

size_t shared_ending(std::string_view a, std::string_view b) {
  return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

/// Shallow folders come first, so that the bound cuts off what matters least.
std::string find_namesake(const Workspace& workspace, std::string_view missing) {
  constexpr size_t most_entries = 30'000;
  std::string best;
  std::deque<std::string> unread{"."};
  for (size_t seen = 0; !unread.empty() && seen < most_entries; unread.pop_front()) {
    for (const std::string& name : names_in(workspace, unread.front())) {
      ++seen;
      std::string path = join_path(unread.front(), name);
      if (name == base_name(missing) && shared_ending(path, missing) > shared_ending(best, missing))
        best = path;
      if (!name.starts_with('.') && name != "node_modules") unread.push_back(std::move(path));
    }
  }
  return best;
}

}  // namespace

std::string nearest_path(const Workspace& workspace, std::string_view missing) {
  std::string corrected = ".";
  std::string existing = ".";
  for (const std::string_view name : path_components(missing)) {
    const std::string found = closest_name(names_in(workspace, corrected), name);
    if (found.empty()) {
      const std::string namesake = find_namesake(workspace, missing);
      return !namesake.empty() ? namesake : existing == "." ? "" : existing;
    }
    if (corrected == existing && found == name) existing = join_path(existing, name);
    corrected = join_path(corrected, found);
  }
  // The very name in another folder is likelier than a file of another type.
  const auto type_of = [](std::string_view path) {
    return folded_name(base_name(path).substr(stem_of(base_name(path)).size()));
  };
  if (std::string namesake = type_of(corrected) == type_of(missing) ? "" : find_namesake(workspace, missing);
      !namesake.empty())
    return namesake;
  // A symlink that leads nowhere is no help.
  return corrected == missing ? "" : corrected;
}

std::string nearest_advice(std::string_view nearest) {
  if (nearest.empty()) return "";
  return fmt::format(" The closest existing path is \"{}\"{}.", excerpt(nearest, 1000),
                     composed(nearest) == nearest ? "" : ", with its accents as separate characters");
}

void add_nearest_path(Error& error, const Workspace& workspace, std::string_view given) {
  const auto path = workspace.parse_path(given);
  if (error.code != Code::not_found || !path || workspace.root().open_following(path->str(), O_PATH)) return;
  if (!error.message.ends_with('.')) error.message += '.';
  error.message += nearest_advice(nearest_path(workspace, path->str()));
}

}  // namespace cordon::workspace
