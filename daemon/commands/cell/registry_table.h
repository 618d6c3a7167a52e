// Where package managers download from, and where their users name other places. Adding one is a line here.
// Lists within a field are separated by spaces.

#pragma once

#include <array>
#include <string_view>

namespace cordon::cell {

struct PublicRegistry {
  /// It counts when one of these is on PATH.
  std::string_view programs;
  std::string_view hosts;
};

// clang-format off
inline constexpr auto public_registries = std::to_array<PublicRegistry>({
  {"node bun deno",          "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com npm.jsr.io"},
  {"deno",                   "jsr.io"},
  {"python3 uv",             "pypi.org files.pythonhosted.org"},
  {"conda mamba micromamba pixi", "conda.anaconda.org repo.anaconda.com"},
  {"cargo",                  "index.crates.io static.crates.io crates.io"},
  {"go",                     "proxy.golang.org sum.golang.org"},
  {"java",                   "repo.maven.apache.org repo1.maven.org plugins.gradle.org services.gradle.org"},
  {"gem",                    "rubygems.org index.rubygems.org"},
  {"dotnet",                 "api.nuget.org"},
  {"composer",               "repo.packagist.org"},
  {"mix",                    "repo.hex.pm builds.hex.pm"},
  {"dart",                   "pub.dev"},
  {"cabal",                  "hackage.haskell.org"},
});
// clang-format on

/// A package manager's settings. Only those that say where packages come from enter the sandbox.
struct RegistryFile {
  /// The first that exists is read. "~" is the home folder, "%" the user's configuration folder, "^" the
  /// installation of Node, and "$NAME" a variable.
  std::string_view places;
  /// Where commands find the copy, below their home folder. Empty for a file that they see anyway.
  std::string_view copy;
  /// Globs for the names of those settings. "<name>" is an XML element, which is kept whole.
  std::string_view keys;
  /// The files in which a project has the same settings.
  std::string_view in_project = {};
  /// For `cordon credentials add`.
  std::string_view preset = {};
};

inline constexpr std::string_view npm_keys = "registry @*:registry";
inline constexpr std::string_view pip_keys =
    "index[-_]url extra[-_]index[-_]url trusted[-_]host -i --index-url --extra-index-url";
inline constexpr std::string_view uv_keys = "index-url extra-index-url name url default explicit format";

// clang-format off
inline constexpr auto registry_files = std::to_array<RegistryFile>({
  // npm's later lines overrule its earlier ones, so the copy can hold both of these.
  {"^/etc/npmrc /etc/npmrc",                     ".npmrc",                npm_keys, "", "npm"},
  {"$NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.npmrc", ".npmrc",    npm_keys, ".npmrc", "npm"},
  {"~/.yarnrc",                                  ".yarnrc",               npm_keys, ".yarnrc", "npm"},
  {"~/.yarnrc.yml",                              ".yarnrc.yml",           "npmRegistryServer unsafeHttpWhitelist", ".yarnrc.yml", "npm"},
  {"/etc/pip.conf /etc/xdg/pip/pip.conf",        "",                      pip_keys, "requirements.txt", "pypi"},
  {"$PIP_CONFIG_FILE %/pip/pip.conf ~/.pip/pip.conf", ".config/pip/pip.conf", pip_keys, "", "pypi"},
  {"/etc/uv/uv.toml",                            "",                      uv_keys, "uv.toml", "pypi"},
  {"%/uv/uv.toml",                               ".config/uv/uv.toml",    uv_keys, "pyproject.toml", "pypi"},
  {"~/.condarc %/conda/.condarc",                ".condarc",              "channels default_channels channel_alias"},
  {"$CARGO_HOME/config.toml ~/.cargo/config.toml ~/.cargo/config", ".cargo/config.toml",
                                                                          "index registry replace-with default protocol", ".cargo/config.toml", "cargo"},
  {"$GOENV %/go/env",                            ".config/go/env",        "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB"},
  {"~/.m2/settings.xml",                         ".m2/settings.xml",      "<mirrors>"},
  {"~/.gemrc",                                   ".gemrc",                ":sources"},
});
// clang-format on

/// Cargo's sources that are folders. Commands do not see those, so a file that has one is not copied.
inline constexpr std::string_view local_source_keys = "directory local-registry";

/// Globs for the variables that do the same.
inline constexpr std::string_view registry_variables =
    "NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY BUN_CONFIG_REGISTRY "
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL "
    "UV_EXTRA_INDEX_URL CONDA_CHANNEL_ALIAS CARGO_REGISTRIES_*_INDEX GOPROXY GOPRIVATE GONOPROXY GONOSUMDB "
    "GOSUMDB";

}  // namespace cordon::cell
