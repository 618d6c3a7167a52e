// Where package managers download from, and where their users name other places. Adding one is a line here.
// Lists within a field are separated by spaces.

#pragma once

#include <array>
#include <cstdint>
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

  struct Format {
    enum class Syntax : uint8_t { lines, yaml, toml, xml };
    Syntax syntax = Syntax::lines;
    /// Globs for the names of those settings: dotted paths in TOML, and in XML one element.
    std::string_view keys;
    /// For `cordon credentials add`.
    std::string_view preset = {};
    /// The setting that names the mirror's certificate authority, and the variable that does the same.
    std::string_view authority_key = {};
    std::string_view authority_variable = {};
  } format;
  /// The file in which a project has the same settings.
  std::string_view in_project = {};
};

using RegistrySyntax = RegistryFile::Format::Syntax;

inline constexpr RegistryFile::Format npm_format{RegistrySyntax::lines, "registry @*:registry", "npm",
                                                 "cafile", "npm_config_cafile"};
inline constexpr RegistryFile::Format yarn_format{RegistrySyntax::yaml,
                                                  "npmRegistryServer unsafeHttpWhitelist", "npm",
                                                  "httpsCaFilePath", "NODE_EXTRA_CA_CERTS"};
inline constexpr RegistryFile::Format pip_format{
    RegistrySyntax::lines,
    "index[-_]url extra[-_]index[-_]url trusted[-_]host -i --index-url --extra-index-url", "pypi", "cert",
    "PIP_CERT"};
/// The stars are for `pip.` and for pyproject.toml's `tool.uv.`.
inline constexpr RegistryFile::Format uv_format{
    RegistrySyntax::toml,
    "*index-url *index-strategy *index.name *index.url *index.default *index.explicit *index.format "
    "tool.poetry.source.url native-tls",
    "pypi"};
inline constexpr RegistryFile::Format cargo_format{
    RegistrySyntax::toml,
    "source.*.registry source.*.replace-with registries.*.index registries.*.protocol registry.default",
    "cargo", "http.cainfo", "CARGO_HTTP_CAINFO"};
inline constexpr RegistryFile::Format conda_format{
    RegistrySyntax::yaml,
    "channels default_channels channel_alias channel_priority custom_channels custom_multichannels"};

// clang-format off
inline constexpr auto registry_files = std::to_array<RegistryFile>({
  // npm's later lines overrule its earlier ones, so the copy can hold both of these.
  {"^/etc/npmrc /etc/npmrc",                                       ".npmrc",               npm_format},
  {"$NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.npmrc",       ".npmrc",               npm_format,   ".npmrc"},
  {"~/.yarnrc",                                                    ".yarnrc",              npm_format,   ".yarnrc"},
  {"~/.yarnrc.yml",                                                ".yarnrc.yml",          yarn_format,  ".yarnrc.yml"},
  {"/etc/pip.conf /etc/xdg/pip/pip.conf",                          "",                     pip_format,   "requirements.txt"},
  {"~/.pip/pip.conf",                                              ".pip/pip.conf",        pip_format},
  {"$PIP_CONFIG_FILE %/pip/pip.conf",                              ".config/pip/pip.conf", pip_format},
  {"/etc/uv/uv.toml",                                              "",                     uv_format,    "uv.toml"},
  {"%/uv/uv.toml",                                                 ".config/uv/uv.toml",   uv_format,    "pyproject.toml"},
  {"~/.condarc %/conda/.condarc",                                  ".condarc",             conda_format},
  {"$CARGO_HOME/config.toml ~/.cargo/config.toml ~/.cargo/config", ".cargo/config.toml",   cargo_format, ".cargo/config.toml"},
  {"$GOENV %/go/env",    ".config/go/env",   {RegistrySyntax::lines, "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB"}},
  {"~/.m2/settings.xml", ".m2/settings.xml", {RegistrySyntax::xml,   "mirrors"}},
  {"~/.gemrc",           ".gemrc",           {RegistrySyntax::yaml,  ":sources"}},
});
// clang-format on

/// Cargo's sources that are no registries. Commands do not see those folders, so a file that has one is not
/// copied.
inline constexpr std::string_view local_source_keys =
    "source.*.directory source.*.local-registry source.*.git";

/// Globs for the variables that do the same.
inline constexpr std::string_view registry_variables =
    "NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY BUN_CONFIG_REGISTRY "
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL "
    "UV_EXTRA_INDEX_URL CONDA_CHANNEL_ALIAS CARGO_REGISTRIES_*_INDEX GOPROXY GOPRIVATE GONOPROXY GONOSUMDB "
    "GOSUMDB";

}  // namespace cordon::cell
