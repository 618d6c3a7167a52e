#include "commands/cell/toolchains.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/system_view.h"
#include "commands/cell/toolchain_table.h"

namespace cordon::cell {
namespace {

/// Each becomes a mount that every command pays for.
constexpr size_t max_linked_programs = 64;
constexpr size_t max_private_files = 512;

std::vector<std::string_view> words_of(std::string_view list) {
  return list.empty() ? std::vector<std::string_view>() : split(list, ' ');
}

class ToolchainFinder {
 public:
  ToolchainFinder(const Variables& host, const workspace::UserFolders& user,
                  const std::vector<std::string>& writable)
      : host_(host), user_(user), writable_(writable) {
    const auto path = host.find("PATH");
    for (const std::string_view entry : split(path == host.end() ? std::string_view() : path->second, ':')) {
      if (entry.starts_with('/') && trace(std::string(entry))) search_path_.push_back(normalize_path(entry));
    }
  }

  Toolchains find() && {
    for (const Toolchain& toolchain : toolchain_table) add_from_table(toolchain);
    for (const std::string_view variable : words_of(installation_variables)) {
      if (const auto path = path_in(variable)) add_installed(*path);
    }
    for (const std::string& folder : search_path_) add_program_folder(folder);
    return std::move(found_);
  }

 private:
  /// Nothing for a place that must stay out of the view, however PATH names it.
  std::optional<workspace::HostPath> trace(const std::string& path) const {
    // Most guesses do not exist, and this finds that in one system call.
    if (!path_exists(path)) return std::nullopt;
    auto traced = workspace::trace_host_path(path, writable_);
    if (!traced) return std::nullopt;
    const std::string& real = traced->real;
    const auto holds = [&](const std::string& other) { return is_within(other, real); };
    if (workspace::is_within_any(real, writable_) || std::ranges::any_of(writable_, holds) ||
        std::ranges::any_of(std::array{user_.home, user_.config, user_.state, user_.cache,
                                       std::string("/tmp"), std::string("/var/tmp")},
                            holds) ||
        workspace::is_within_any(real, {"/run", "/proc", "/sys", "/dev"})) {
      return std::nullopt;
    }
    return std::move(*traced);
  }

  std::optional<std::string> path_in(std::string_view variable) const {
    const auto value = host_.find(std::string(variable));
    if (value == host_.end() || !value->second.starts_with('/')) return std::nullopt;
    // GOPATH is a list, whose first entry has the cache.
    return normalize_path(split(value->second, ':')[0]);
  }

  bool is_on_path(std::string_view program) const {
    return std::ranges::any_of(
        search_path_, [&](const std::string& folder) { return path_exists(join_path(folder, program)); });
  }

  std::string folder_of(const Toolchain& toolchain) const {
    if (auto moved = path_in(toolchain.variable)) return std::move(*moved);
    const std::string_view folder = toolchain.folder;
    if (is_within(folder, ".cache")) return join_path(user_.cache, relative_to(folder, ".cache"));
    if (const auto data = path_in("XDG_DATA_HOME"); data && is_within(folder, ".local/share")) {
      return join_path(*data, relative_to(folder, ".local/share"));
    }
    // PATH may lead into the installation of another home folder, as it does under sudo.
    const std::string marker = fmt::format("/{}/", folder);
    for (const std::string& entry : search_path_) {
      const size_t at = entry.find(marker);
      if (!toolchain.installed.empty() && at != std::string::npos)
        return entry.substr(0, at + marker.size() - 1);
    }
    return join_path(user_.home, folder);
  }

  void add_from_table(const Toolchain& toolchain) {
    const std::string folder = folder_of(toolchain);
    if (toolchain.installed.empty() && !toolchain.variable.empty())
      found_.dropped_variables.emplace(toolchain.variable);
    if (!path_exists(folder)) return;
    if (std::ranges::none_of(search_path_,
                             [&](const std::string& entry) { return is_within(entry, folder); }) &&
        std::ranges::none_of(words_of(toolchain.programs),
                             [&](std::string_view name) { return is_on_path(name); })) {
      return;
    }

    for (const std::string_view part : words_of(toolchain.installed)) {
      if (!add_installed(join_path(folder, part))) continue;
      found_.names.emplace(toolchain.name);
      if (!toolchain.variable.empty()) found_.variables[std::string(toolchain.variable)] = folder;
    }
    for (const std::string_view part : words_of(toolchain.caches)) {
      const auto cache = trace(join_path(folder, part));
      if (!cache || !cache->is_folder) continue;
      const std::string usual = join_path(join_path(user_.home, toolchain.folder), part);
      add_cache(toolchain, {cache->real, toolchain.installed.empty() ? usual : cache->real});
      if (toolchain.records_paths && usual != cache->real) add_cache(toolchain, {cache->real, cache->real});
    }
    add_credentials(folder);
  }

  /// A cache stays out if its private files cannot all be covered.
  void add_cache(const Toolchain& toolchain, Cache cache) {
    cache.private_files = toolchain.private_files;
    const auto files = private_files_in(cache);
    if (!files) return;
    found_.credentials.insert(files->begin(), files->end());
    found_.names.emplace(toolchain.name);
    found_.caches.push_back(std::move(cache));
  }

  void add_credentials(const std::string& folder) {
    for (const std::string_view name : words_of(credential_files)) {
      const auto file = trace(join_path(folder, name));
      if (file && !file->is_folder) found_.credentials.insert(file->real);
    }
  }

  bool add_installed(const std::string& path) {
    if (installed_.contains(path)) return true;
    auto traced = trace(path);
    if (!traced) return false;
    installed_.insert(path);
    if (traced->is_folder && !is_system_path(traced->real)) add_credentials(traced->real);
    found_.installed.push_back(std::move(*traced));
    return true;
  }

  /// Adds the installation that a folder of programs belongs to, if it belongs to one.
  bool add_installation_above(const std::string& program_folder) {
    const std::string prefix(parent_path(program_folder));
    const auto has = [&](std::string_view marker) { return path_exists(join_path(prefix, marker)); };
    if (std::ranges::none_of(words_of(installation_markers), has) || !add_installed(prefix)) return false;
    if (has("conda-meta")) found_.names.emplace("conda");
    // A virtual environment's interpreter is a symlink into the installation that made it.
    if (const auto python = has("pyvenv.cfg") ? trace(prefix + "/bin/python") : std::nullopt) {
      add_installed(prefix + "/bin/python");
      const std::string base(parent_path(parent_path(python->real)));
      if (path_exists(join_path(base + "/lib", base_name(python->real)))) add_installed(base);
    }
    return true;
  }

  void add_program_folder(const std::string& folder) {
    const auto traced = trace(folder);
    if (!traced || !traced->is_folder) return;
    add_installed(folder);
    if (is_system_path(traced->real) || add_installation_above(traced->real)) return;

    // A folder such as ~/.local/bin is often a collection of symlinks to programs that live elsewhere.
    const Fd listing(::open(traced->real.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    auto names = list_names(listing.get()).value_or(std::vector<std::string>());
    std::ranges::sort(names);
    for (const std::string& name : names) {
      if (char first = 0; ::readlinkat(listing.get(), name.c_str(), &first, 1) < 0) continue;
      const std::string link = join_path(traced->real, name);
      const auto program = linked_programs_ < max_linked_programs ? trace(link) : std::nullopt;
      if (!program || program->is_folder || parent_path(program->real) == traced->real ||
          is_system_path(program->real) || ::access(program->real.c_str(), X_OK) != 0) {
        continue;
      }
      ++linked_programs_;
      add_installed(link);
      add_installation_above(std::string(parent_path(program->real)));
    }
  }

  const Variables& host_;
  const workspace::UserFolders& user_;
  const std::vector<std::string>& writable_;
  std::vector<std::string> search_path_;
  std::set<std::string> installed_;
  size_t linked_programs_ = 0;
  Toolchains found_;
};

}  // namespace

std::optional<std::vector<std::string>> private_files_in(const Cache& cache) {
  std::vector<std::string> paths;
  if (cache.private_files.empty()) return paths;
  const Fd listing(::open(cache.source.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto names = list_names(listing.get());
  if (!names) return std::nullopt;
  for (const std::string& name : *names) {
    if (std::ranges::any_of(words_of(cache.private_files),
                            [&](std::string_view start) { return name.starts_with(start); }))
      paths.push_back(join_path(cache.target, name));
  }
  return paths.size() <= max_private_files ? std::optional(std::move(paths)) : std::nullopt;
}

Toolchains find_toolchains(const Variables& host, const workspace::UserFolders& user,
                           const std::vector<std::string>& writable) {
  return ToolchainFinder(host, user, writable).find();
}

}  // namespace cordon::cell
