// Where toolchains keep their files. Adding one is a line here. Lists within a field are separated by spaces.

#pragma once

#include <array>
#include <string_view>

namespace cordon::cell {

/// A folder that a toolchain keeps for its user. Only the parts named here enter the sandbox, so the
/// credentials that lie beside them stay out.
struct Toolchain {
  std::string_view name;
  /// It counts when one of these is on PATH, or when PATH leads into its folder.
  std::string_view programs;
  /// Its usual place, below the home folder. Places under .cache and .local/share follow the XDG variables.
  std::string_view folder;
  /// The variable that moves it.
  std::string_view variable;
  /// Read-only, at their real place. "." is the whole folder.
  std::string_view installed;
  /// Copy-on-write: at their real place if something is installed, else at their usual place in the sandbox's
  /// home. Version managers rewrite their shims after each `pip install` or `gem install`, and fail if they
  /// cannot.
  std::string_view caches;
  /// The caches record their own absolute paths, so ones that were moved appear at their real place too.
  bool records_paths = false;
  /// How the names of files in a cache start that hold other projects' work. They read as empty.
  std::string_view private_files = {};
};

// clang-format off
inline constexpr auto toolchain_table = std::to_array<Toolchain>({
  // name       programs             folder                     variable               installed     caches
  {"pyenv",     "pyenv",             ".pyenv",                  "PYENV_ROOT",          ".",          "shims"},
  {"pip",       "python3 pip",       ".cache/pip",              "PIP_CACHE_DIR",       "",           "."},
  {"pip",       "python3 pip",       ".local",                  "PYTHONUSERBASE",      "",           "bin lib"},
  {"pipx",      "pipx",              ".local/share/pipx",       "PIPX_HOME",           "venvs shared", ""},
  {"pipx",      "pipx",              ".local/pipx",             "",                    "venvs shared", ""},
  {"uv",        "uv",                ".local/share/uv",         "",                    "",           "python tools"},
  {"uv",        "uv",                ".cache/uv",               "UV_CACHE_DIR",        "",           "."},
  {"poetry",    "poetry",            ".cache/pypoetry",         "POETRY_CACHE_DIR",    "",           "."},
  {"conda",     "conda mamba",       ".conda",                  "",                    "",           "envs pkgs"},
  {"rustup",    "rustup",            ".rustup",                 "RUSTUP_HOME",         ".",          ""},
  {"cargo",     "cargo",             ".cargo",                  "CARGO_HOME",          "",           "registry git"},
  {"nvm",       "",                  ".nvm",                    "NVM_DIR",             ".",          ""},
  {"volta",     "volta",             ".volta",                  "VOLTA_HOME",          ".",          ""},
  {"npm",       "npm",               ".npm",                    "npm_config_cache",    "",           "_cacache _npx"},
  {"corepack",  "corepack",          ".cache/node/corepack",    "COREPACK_HOME",       "",           "."},
  {"node-gyp",  "npm",               ".cache/node-gyp",         "",                    "",           "."},
  {"pnpm",      "pnpm",              ".local/share/pnpm",       "PNPM_HOME",           "",           "."},
  {"yarn",      "yarn",              ".cache/yarn",             "YARN_CACHE_FOLDER",   "",           "."},
  {"yarn",      "yarn",              ".yarn/berry",             "",                    "",           "cache"},
  {"bun",       "bun",               ".bun",                    "BUN_INSTALL",         "",           "install"},
  {"deno",      "deno",              ".cache/deno",             "DENO_DIR",            "",           "."},
  {"playwright", "node python3",     ".cache/ms-playwright",    "",                    "",           "."},
  {"go",        "go",                "go",                      "GOPATH",              "",           "pkg/mod"},
  {"go",        "go",                ".cache/go-build",         "GOCACHE",             "",           "."},
  {"sdkman",    "",                  ".sdkman",                 "SDKMAN_DIR",          "candidates", ""},
  {"maven",     "mvn java",          ".m2",                     "",                    "",           "repository wrapper"},
  {"gradle",    "gradle java",       ".gradle",                 "GRADLE_USER_HOME",    "",           "caches wrapper jdks"},
  {"mise",      "mise",              ".local/share/mise",       "MISE_DATA_DIR",       ".",          "shims"},
  {"asdf",      "asdf",              ".asdf",                   "ASDF_DATA_DIR",       ".",          "shims"},
  {"asdf",      "asdf mise",         ".tool-versions",          "",                    ".",          ""},
  {"rbenv",     "rbenv",             ".rbenv",                  "RBENV_ROOT",          ".",          "shims"},
  {"ghcup",     "ghcup",             ".ghcup",                  "",                    ".",          ""},
  {"nuget",     "dotnet",            ".nuget/packages",         "NUGET_PACKAGES",      "",           "."},
  // Git starts a hook manager by its full path, so it need not be on PATH. Lefthook and husky keep no cache.
  {"pre-commit", "git",              ".cache/pre-commit",       "PRE_COMMIT_HOME",     "",           ".", true, "patch pre-commit.log"},
  {"prek",      "git",               ".cache/prek",             "PREK_HOME",           "",           "repos hooks tools cache", true},
});
// clang-format on

/// A folder on PATH brings its parent along when the parent has one of these: it is then a conda
/// environment, a virtual environment, or an unpacked Node, JDK, Go, Maven, GCC, LLVM or Homebrew.
inline constexpr std::string_view installation_markers =
    "conda-meta pyvenv.cfg lib/node_modules include/node lib/modules pkg/tool bin/m2.conf libexec/gcc "
    "lib/clang lib/rustlib Cellar";

/// Variables that name an installation or a certificate bundle, which then appears read-only.
inline constexpr std::string_view installation_variables =
    "JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME GOROOT ANDROID_HOME ANDROID_SDK_ROOT DOTNET_ROOT CUDA_HOME "
    "CUDA_PATH VIRTUAL_ENV CONDA_PREFIX SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE "
    "CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO npm_config_cafile";

/// Files that may hold credentials. Inside a toolchain's folder or an installation, they read as empty.
inline constexpr std::string_view credential_files =
    ".condarc etc/npmrc pip.conf credentials credentials.toml";

}  // namespace cordon::cell
