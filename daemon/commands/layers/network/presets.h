// What the usual forges and registries want of a credential, and what their tools want in its place.
// Lists within a field are separated by spaces.

#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace cordon::network {

/// In these, {host} is the first host, {name} the credential's name, and {NAME} that in capitals.
struct PresetSite {
  std::string_view source;
  std::string_view key;
  std::string_view variables;
  /// What `cordon credentials test` asks for. It starts with a host if that is not the first.
  std::string_view probe;
};

struct Preset {
  std::string_view name;
  std::string_view hosts;
  /// For those hosts, and for another that --host names.
  PresetSite usual;
  PresetSite other;
  std::string_view user;
  std::string_view git_user;
  std::string_view header;
  /// NAME=VALUE for each variable that commands need beside the placeholder.
  std::string_view settings;
  /// `package_registries` opens its hosts.
  bool is_registry = false;
};

inline constexpr PresetSite gitlab_site{"command:glab config get token --host {host}", "", "GITLAB_TOKEN",
                                        "/api/v4/user"};
inline constexpr PresetSite npm_site{"file:~/.npmrc", "//{host}/:_authToken",
                                     "NPM_TOKEN NODE_AUTH_TOKEN YARN_NPM_AUTH_TOKEN", "/-/whoami"};

inline constexpr auto presets = std::to_array<Preset>({
    {.name = "github",
     .hosts = "github.com api.github.com uploads.github.com codeload.github.com raw.githubusercontent.com",
     .usual = {"command:gh auth token --hostname {host}", "", "GH_TOKEN GITHUB_TOKEN", "api.github.com/user"},
     .other = {"command:gh auth token --hostname {host}", "", "GH_ENTERPRISE_TOKEN", "/api/v3/user"},
     .git_user = "x-access-token"},
    {.name = "gitlab",
     .hosts = "gitlab.com",
     .usual = gitlab_site,
     .other = gitlab_site,
     .git_user = "oauth2"},
    {.name = "npm",
     .hosts = "registry.npmjs.org registry.yarnpkg.com",
     .usual = npm_site,
     .other = npm_site,
     .is_registry = true},
    {.name = "pypi",
     .hosts = "upload.pypi.org",
     .usual = {"file:~/.pypirc", "[pypi]password", "TWINE_PASSWORD UV_PUBLISH_TOKEN POETRY_PYPI_TOKEN_PYPI",
               "/"},
     .other = {"file:~/.pypirc", "[{name}]password", "TWINE_PASSWORD UV_PUBLISH_TOKEN", "/simple/"},
     .user = "__token__",
     .settings = "TWINE_USERNAME=__token__",
     .is_registry = true},
    {.name = "cargo",
     .hosts = "crates.io",
     .usual = {"file:~/.cargo/credentials.toml", "[registry]token", "CARGO_REGISTRY_TOKEN", "/"},
     .other = {"file:~/.cargo/credentials.toml", "[registries.{name}]token", "CARGO_REGISTRIES_{NAME}_TOKEN",
               "/"},
     .header = "Authorization",
     // Cargo refuses a private registry until a provider is named.
     .settings = "CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS=cargo:token",
     .is_registry = true},
});

/// Null if there is none.
inline const Preset* find_preset(std::string_view name) {
  const auto* const found = std::ranges::find(presets, name, &Preset::name);
  return found == presets.end() ? nullptr : found;
}

}  // namespace cordon::network
