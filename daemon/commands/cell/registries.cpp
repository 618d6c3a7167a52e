#include "commands/cell/registries.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/options.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {
namespace {

/// The first program of that name on PATH. Empty if there is none.
std::string program_on_path(const Variables& host, std::string_view name) {
  const auto path = host.find("PATH");
  for (const std::string_view folder : split(path == host.end() ? std::string_view() : path->second, ':')) {
    if (folder.starts_with('/') && path_exists(join_path(folder, name))) return join_path(folder, name);
  }
  return "";
}

/// See RegistryFile::places.
std::string expand_place(std::string_view place, const Variables& host, const workspace::UserFolders& user) {
  const size_t slash = std::min(place.find('/'), place.size());
  const std::string_view start = place.substr(0, slash);
  std::string top;
  if (start == "~" || start == "%") top = start == "~" ? user.home : user.config;
  if (start == "^") top = parent_path(parent_path(real_path(program_on_path(host, "node")).value_or("")));
  if (start.starts_with('$') && host.contains(std::string(start.substr(1))))
    top = host.at(std::string(start.substr(1)));
  return start.empty() || top.starts_with('/') ? top + std::string(place.substr(slash)) : "";
}

}  // namespace

Registries find_registries(const Variables& host, const workspace::UserFolders& user,
                           const std::vector<std::string>& writable) {
  Registries found;
  for (const PublicRegistry& registry : public_registries) {
    if (std::ranges::all_of(split(registry.programs, ' '),
                            [&](std::string_view name) { return program_on_path(host, name).empty(); }))
      continue;
    for (const std::string_view name : split(registry.hosts, ' '))
      found.public_ones.push_back({std::string(name), policy::https_port});
  }
  const auto leave_out = [&](std::string_view what, const Error& error) {
    found.problems.push_back(
        fmt::format("Commands do not get the registries of {}: {}.", what, error.message));
  };
  for (const RegistryFile& file : registry_files) {
    for (const std::string_view place : split(file.places, ' ')) {
      const std::string path = expand_place(place, host, user);
      if (!path_exists(path) || workspace::can_be_changed(path, writable)) continue;
      const auto bytes = read_file_at(AT_FDCWD, path, mib);
      const auto settings = bytes ? mirror_settings(*bytes, file.format) : std::unexpected(bytes.error());
      if (!settings && !file.copy.empty()) leave_out(path, settings.error());
      if (!settings || settings->text.empty()) break;
      if (!file.copy.empty()) found.copies[std::string(file.copy)] += settings->text;
      found.mirrors.insert(found.mirrors.end(), settings->mirrors.begin(), settings->mirrors.end());
      if (const std::string authority = expand_place(settings->authority, host, user);
          path_exists(authority) && !workspace::can_be_changed(authority, writable))
        found.authorities[std::string(file.format.authority_variable)] = authority;
      break;
    }
  }
  for (const auto& [name, value] : host) {
    if (!is_one_of_globs(registry_variables, name, FNM_CASEFOLD)) continue;
    if (const auto clean = without_logins(value)) {
      found.variables[name] = clean->text;
      found.mirrors.insert(found.mirrors.end(), clean->mirrors.begin(), clean->mirrors.end());
    } else {
      leave_out(name, clean.error());
    }
  }
  return found;
}

bool is_public_registry(const policy::Destination& place) {
  return std::ranges::any_of(public_registries, [&](const PublicRegistry& registry) {
    return policy::listed(registry.hosts, place.host);
  });
}

}  // namespace cordon::cell
